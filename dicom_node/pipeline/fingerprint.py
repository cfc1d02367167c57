"""What makes a resent image the same image."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from dicom_node.imaging.ct.volume import Volume

# Ledgers hold these hashes for good. Changing the recipe would report every resent image again.
_KEYWORDS = (
    "SOPInstanceUID",
    "SeriesInstanceUID",
    "StudyInstanceUID",
    "AccessionNumber",
    "PatientID",
    "IssuerOfPatientID",
    "PatientName",
    "PatientBirthDate",
    "ViewPosition",
    "PhotometricInterpretation",
    "PixelSpacing",
    "ImagerPixelSpacing",
)


def hashes_of(dataset: Dataset, stored: NDArray[Any]) -> tuple[str, str]:
    """An image's fingerprint, and its likeness.

    The first is of identity and decoded pixels, so that a PACS may transcode an image or add tags
    to it. The second is of its UID and a sample of the pixels, and so survives a correction.
    """
    values = [str(dataset.get(keyword) or "").strip() for keyword in _KEYWORDS]
    return _hash(values, stored), _hash(values[:1], stored[::8, ::8])


def volume_hashes(volume: Volume) -> tuple[str, str]:
    """Of the middle slice, and of every slice's place. They do not depend on any model."""
    middle = volume.slices[len(volume.slices) // 2]
    fingerprint, likeness = hashes_of(middle.header(), middle.stored())
    digest = hashlib.sha256(fingerprint.encode())
    for each in volume.slices:
        digest.update(repr((each.sop_instance_uid, each.frame, each.position)).encode())
    return digest.hexdigest(), likeness


def _hash(values: list[str], pixels: NDArray[Any]) -> str:
    digest = hashlib.sha256("\0".join([*values, str(pixels.shape)]).encode(errors="replace"))
    digest.update(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data)
    return digest.hexdigest()
