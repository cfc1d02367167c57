"""What a CT image's header says of each of its frames."""

import math
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.multival import MultiValue

from dicom_node import sop_classes
from dicom_node.findings import Declined, Unreadable
from dicom_node.imaging.decoding import allows_seeking, check_size, stored_values
from dicom_node.imaging.files import PARSING_ERRORS, read_dicom
from dicom_node.imaging.header import code
from dicom_node.imaging.picture import Affine, Picture, reduced, scaling, shift

AIR = -1000
_REFORMATS = "REFORMATTED", "MPR", "MIP", "PROJECTION"
_MOST_TILT = 31  # degrees; gantries tilt by up to 30
_FINEST = 1.7  # mm; pixels are averaged up to this, which is what the models see

# Where an enhanced image keeps what a classic one has at the top.
_MACROS = {
    "ImagePositionPatient": "PlanePositionSequence",
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "PixelSpacing": "PixelMeasuresSequence",
    "SliceThickness": "PixelMeasuresSequence",
    "RescaleSlope": "PixelValueTransformationSequence",
    "RescaleIntercept": "PixelValueTransformationSequence",
    "FrameType": "CTImageFrameTypeSequence",
    "FrameAcquisitionNumber": "FrameContentSequence",
    "FrameAcquisitionDateTime": "FrameContentSequence",
    "TemporalPositionIndex": "FrameContentSequence",
}


@dataclass(frozen=True, eq=False)
class Slice:
    origin: Path | Dataset = field(repr=False)
    sop_instance_uid: str
    frame: int | None  # from 1, in a multi-frame image
    seekable: bool  # whether that frame can be read without the others
    number: int  # the instance's or the frame's
    shape: tuple[int, int]
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing: tuple[float, ...]  # between rows, between columns
    thickness: float | None
    rescale: tuple[float, float]
    padding: int | None
    acquisition: str  # its number and phase, where the header gives them
    acquired: float | None  # seconds

    @property
    def to_patient(self) -> Affine:
        """From the image's coordinates to the patient's x and y: seen from the feet."""
        return np.asarray(np.vstack([self._axes[:2], (0, 0, 1)]) @ shift(-0.5, -0.5))

    @cached_property
    def height(self) -> float:
        """The patient's z, at the middle of the image."""
        across = self.orientation[2] * self.spacing[1] * self.shape[1]
        down = self.orientation[5] * self.spacing[0] * self.shape[0]
        return self.position[2] + (across + down) / 2

    @property
    def _axes(self) -> NDArray[np.float64]:
        across, down = np.reshape(self.orientation, (2, 3))
        return np.column_stack([across * self.spacing[1], down * self.spacing[0], self.position])

    def header(self) -> Dataset:
        origin = self.origin
        return origin if isinstance(origin, Dataset) else read_dicom(origin, pixels=False)

    def stored(self) -> NDArray[Any]:
        origin = self.origin
        image = read_dicom(origin) if isinstance(origin, Path) and not self.seekable else origin
        stored = stored_values(image, (self.frame or 1) - 1)
        if stored.shape != self.shape:
            raise Unreadable("a CT slice is in colour, or not of the size that its header states")
        return stored

    def hounsfield(self) -> Picture:
        stored, (slope, intercept) = self.stored(), self.rescale
        values = stored * np.float32(slope) + np.float32(intercept)
        # Padding must not be averaged into its neighbours, and is not always below air.
        if self.padding is not None and not AIR < self.padding * slope + intercept < 3000:
            values[stored == self.padding] = AIR
        factor = max(int(_FINEST / max(self.spacing)), 1)
        return Picture(reduced(np.maximum(values, AIR), factor), scaling(factor, factor))


def is_ct(dataset: Dataset) -> bool:
    try:
        return dataset.get("SOPClassUID") in sop_classes.CT
    except PARSING_ERRORS as error:
        raise Unreadable("the DICOM header is damaged") from error


def slices_of(dataset: Dataset, origin: Path | Dataset) -> list[Slice]:
    """Raises `Declined` for an image that is not an axial slice, and `Unreadable`."""
    try:
        frames = dataset.get("PerFrameFunctionalGroupsSequence") or [None]
        shared = dataset.get("SharedFunctionalGroupsSequence") or ()
        return [
            _slice(dataset, origin, [own, *shared] if own else [], number if own else None)
            for number, own in enumerate(frames, 1)
        ]
    except PARSING_ERRORS as error:
        raise Unreadable("the CT header is damaged") from error


def _slice(
    dataset: Dataset, origin: Path | Dataset, groups: list[Dataset], frame: int | None
) -> Slice:
    def value(keyword: str) -> Any:
        if not groups:
            return None if (found := dataset.get(keyword)) == "" else found
        holders = (item for group in groups for item in group.get(_MACROS[keyword]) or ())
        values = (holder.get(keyword) for holder in (*holders, dataset))
        return next((each for each in values if each not in (None, "")), None)

    def numbers(keyword: str, count: int) -> tuple[float, ...]:
        given = value(keyword)
        found = tuple(map(float, given)) if isinstance(given, MultiValue | list) else ()
        if len(found) != count or not all(map(math.isfinite, found)):
            raise Declined(f"a CT image without a usable {keyword}, so not a slice of a volume")
        return found

    kind = str(value("FrameType") or dataset.get("ImageType")).upper()
    if any(word in kind for word in ("LOCALIZER", "SCOUT", "TOPOGRAM")):
        raise Declined("a CT localizer; pectus excavatum is measured on axial slices")
    orientation, spacing = numbers("ImageOrientationPatient", 6), numbers("PixelSpacing", 2)
    axial = abs(orientation[0] * orientation[4] - orientation[1] * orientation[3])
    if axial < math.cos(math.radians(_MOST_TILT)) or any(w in kind for w in _REFORMATS):
        raise Declined("a CT reformat; pectus excavatum is measured on the axial slices as scanned")
    if min(spacing) <= 0 or not (dataset.get("Rows") and dataset.get("Columns")):
        raise Declined("a CT image without a usable size or PixelSpacing")
    check_size(dataset)
    padding = dataset.get("PixelPaddingValue")
    number = value("FrameAcquisitionNumber") or code(dataset, "AcquisitionNumber")
    phase = value("TemporalPositionIndex") or code(dataset, "TemporalPositionIdentifier")
    return Slice(
        origin=origin,
        sop_instance_uid=code(dataset, "SOPInstanceUID"),
        frame=frame,
        seekable=bool(frame) and allows_seeking(dataset),
        number=frame or int(dataset.get("InstanceNumber") or 0),
        shape=(dataset.Rows, dataset.Columns),
        position=numbers("ImagePositionPatient", 3),
        orientation=orientation,
        spacing=spacing,
        thickness=float(value("SliceThickness") or 0) or None,
        rescale=(float(value("RescaleSlope") or 1), float(value("RescaleIntercept") or 0)),
        padding=padding if isinstance(padding, int) else None,
        acquisition=f"{number}/{phase}".strip("/"),
        acquired=_seconds(
            str(value("FrameAcquisitionDateTime") or "")[8:]
            or code(dataset, "AcquisitionTime")
            or code(dataset, "AcquisitionDateTime")[8:]
        ),
    )


def _seconds(time: str) -> float | None:
    """Since midnight. A study's acquisitions are not a whole day apart."""
    if parts := re.match(r"(\d\d):?(\d\d):?(\d\d(?:\.\d+)?)", time):
        return 3600 * int(parts[1]) + 60 * int(parts[2]) + float(parts[3])
    return None
