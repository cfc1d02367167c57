"""From a DICOM radiograph to a small, bone-white picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi

from dicom_node.findings import Declined
from dicom_node.imaging.contrast import stretch
from dicom_node.imaging.header import Header, code, is_negative
from dicom_node.imaging.picture import Picture, Pixels, reduced, scaling
from dicom_node.imaging.shutter import opening
from dicom_node.sop_classes import FOR_PROCESSING

_LONGEST_SIDE = 1024  # several times what the models see
_SHORTEST_SIDE = 128


@dataclass(frozen=True, eq=False)
class Radiograph:
    picture: Picture
    shape: tuple[int, int]  # of the source
    header: Header


def load_radiograph(dataset: Dataset, stored: NDArray[Any]) -> Radiograph:
    """The header's window is ignored: it can only clip, and is often wrong."""
    rows, columns = stored.shape[:2]
    factor = -(-max(rows, columns) // _LONGEST_SIDE)
    if min(rows, columns) // factor < _SHORTEST_SIDE:
        raise Declined(f"{columns} x {rows} pixels is too small or narrow for a chest radiograph")
    photometric = code(dataset, "PhotometricInterpretation")
    if photometric == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    pixels = reduced(stored, factor)
    if pixels.ndim == 3:
        pixels = pixels.mean(axis=2)
    elif _is_raw(dataset):
        # What passes through tissue falls off exponentially, and leaves it all near black.
        pixels = np.log(pixels - min(pixels.min(), 0) + 1)
    elif dataset.get("ModalityLUTSequence") or dataset.get("VOILUTSequence"):
        pixels = _through_tables(pixels, dataset)
    elif code(dataset, "RescaleSlope").startswith("-"):
        pixels = -pixels
    pixels = -pixels if is_negative(dataset) else pixels
    if (visible := opening(dataset, pixels.shape, factor)) is not None:
        pixels = np.where(visible, pixels, pixels[visible].min())
    pixels = stretch(pixels)
    if not pixels.any():
        raise Declined("the picture is blank")
    return Radiograph(Picture(pixels, scaling(factor, factor)), (rows, columns), Header.of(dataset))


def _is_raw(dataset: Dataset) -> bool:
    is_linear = code(dataset, "PixelIntensityRelationship") == "LIN"
    rises = not code(dataset, "PixelIntensityRelationshipSign").startswith("-")
    return code(dataset, "SOPClassUID") == FOR_PROCESSING and is_linear and rises


def _through_tables(pixels: Pixels, dataset: Dataset) -> Pixels:
    """A vendor's lookup tables undo the detector's response, and can reverse the grey scale."""
    values = apply_modality_lut(np.rint(pixels).astype(np.int32), dataset)
    return apply_voi(np.rint(values).astype(np.int32), dataset).astype(np.float32)
