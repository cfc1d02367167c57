"""What the header alone decides."""

import numpy as np
from pydicom import Dataset, uid

from dicom_node.findings import Declined, Unreadable
from dicom_node.imaging.ct.volume import WIDEST_STEP, Volume
from dicom_node.imaging.header import age_in_years, code
from dicom_node.results.identity import is_own_result

_RADIOGRAPHS = {
    uid.ComputedRadiographyImageStorage,
    uid.DigitalXRayImageStorageForPresentation,
    uid.SecondaryCaptureImageStorage,
}
_MODALITIES = {"CR", "DX", "DR", "RG", "XR", "OT", "SC", ""}
_ADULT = 18
_FEWEST_SLICES = 6


def check_is_radiograph(dataset: Dataset) -> None:
    """Raises `Declined` for an object whose pixels are not worth decoding."""
    if is_own_result(dataset):
        raise Declined("one of the node's own results")
    meta = getattr(dataset, "file_meta", Dataset())
    sop_class = code(dataset, "SOPClassUID") or code(meta, "MediaStorageSOPClassUID")
    if not sop_class:
        raise Unreadable("the DICOM file has no SOP class: it is truncated or damaged")
    if sop_class == uid.DigitalXRayImageStorageForProcessing:
        raise Declined("a For Processing image; the node analyses its For Presentation twin")
    if sop_class not in _RADIOGRAPHS:
        name = uid.UID(sop_class).name if uid.UID(sop_class).keyword else "a private SOP class"
        raise Declined(f"neither a chest radiograph nor a CT: {name}")
    if code(dataset, "Modality") not in _MODALITIES:
        raise Declined(
            f"not a chest radiograph: the modality is {code(dataset, 'Modality')[:16]!r}"
        )
    if code(dataset, "NumberOfFrames").lstrip("0") not in ("", "1"):
        raise Declined("not a chest radiograph: the image has several frames")
    age = age_in_years(dataset)
    if age is not None and age < _ADULT:
        raise Declined(f"the header gives an age under {_ADULT}; the node is made for adults")


def check_is_volume(volume: Volume) -> None:
    if len(volume.slices) < _FEWEST_SLICES:
        raise Declined(
            f"a CT of fewer than {_FEWEST_SLICES} slices does not cover the lower sternum"
        )
    if np.median(np.diff(volume.levels)) > WIDEST_STEP:
        raise Declined(f"the CT slices are more than {WIDEST_STEP} mm apart")
