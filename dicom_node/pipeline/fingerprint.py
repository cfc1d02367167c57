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


def fingerprint(dataset: Dataset, stored: NDArray[Any]) -> str:
    """Of identity and decoded pixels, so that a PACS may transcode an image or add tags to it."""
    values = [str(dataset.get(keyword) or "").strip() for keyword in _KEYWORDS]
    digest = hashlib.sha256("\0".join([*values, str(stored.shape)]).encode(errors="replace"))
    digest.update(np.ascontiguousarray(stored, stored.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


def volume_fingerprint(volume: Volume) -> str:
    """Of the middle slice, and of every slice's place. It does not depend on any model."""
    middle = len(volume.slices) // 2
    digest = hashlib.sha256(
        fingerprint(volume.slices[middle].header(), volume.slices[middle].stored()).encode()
    )
    for each in volume.slices:
        digest.update(repr((each.sop_instance_uid, each.frame, each.position)).encode())
    return digest.hexdigest()
