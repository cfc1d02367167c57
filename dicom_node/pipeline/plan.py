"""What the header alone decides."""

from collections.abc import Iterable

import numpy as np
from pydicom import Dataset

from dicom_node import sop_classes
from dicom_node.findings import Declined, Unreadable
from dicom_node.imaging.ct.volume import WIDEST_STEP, Volume
from dicom_node.imaging.header import age_in_years, code
from dicom_node.results.identity import is_own_result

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
    if reason := sop_classes.not_analysed(sop_class):
        raise Declined(reason)
    if code(dataset, "Modality") not in _MODALITIES:
        raise Declined(
            f"not a chest radiograph: the modality is {code(dataset, 'Modality')[:16]!r}"
        )
    if code(dataset, "NumberOfFrames").lstrip("0") not in ("", "1"):
        raise Declined("not a chest radiograph: the image has several frames")
    age = age_in_years(dataset)
    if age is not None and age < _ADULT:
        raise Declined(f"the header gives an age under {_ADULT}; the node is made for adults")


def check_has_no_twin(raw: Dataset, presented: Iterable[Dataset]) -> None:
    """A For Processing image is analysed only where its exposure came in no other form."""
    if any(_same_exposure(raw, other) for other in presented):
        raise Declined("a For Processing image; the node analyses its For Presentation twin")


def _same_exposure(raw: Dataset, other: Dataset) -> bool:
    def same(*keywords: str) -> bool:
        return all(code(raw, keyword) == code(other, keyword) for keyword in keywords)

    if not same("PatientID", "StudyInstanceUID"):
        return False
    origins = other.get("SourceImageSequence") or ()
    if any(code(x, "ReferencedSOPInstanceUID") == code(raw, "SOPInstanceUID") for x in origins):
        return True
    if code(raw, "IrradiationEventUID") and code(other, "IrradiationEventUID"):
        return same("IrradiationEventUID")
    return same("ViewPosition", "AcquisitionTime", "AcquisitionDateTime")


def check_is_volume(volume: Volume) -> None:
    if len(volume.slices) < _FEWEST_SLICES:
        raise Declined(
            f"a CT of fewer than {_FEWEST_SLICES} slices does not cover the lower sternum"
        )
    if np.median(np.diff(volume.levels)) > WIDEST_STEP:
        raise Declined(f"the CT slices are more than {WIDEST_STEP} mm apart")
