"""What a radiograph's header says. Any of it may be missing, malformed or wrong."""

import math
import re
from dataclasses import dataclass
from datetime import date
from typing import Self

from pydicom import Dataset
from pydicom.multival import MultiValue

from dicom_node.findings import Line, Projection

_YEARS_PER = {"": 1, "Y": 1, "M": 1 / 12, "W": 7 / 365.25, "D": 1 / 365.25}
_SIDE_VIEWS = {"LL", "RL", "LAT", "LATERAL", "RLD", "LLD", "RLO", "LLO", "RAO", "LAO", "RPO", "LPO"}
_CHEST = re.compile("CHEST|THORA|TORAX|LUNG|HEART|RIB|BRUST")


@dataclass(frozen=True)
class Spacing:
    """Millimetres from one pixel to the next."""

    across: float
    down: float
    calibration: str

    def millimetres(self, line: Line) -> float:
        (x0, y0), (x1, y1) = line
        return math.hypot((x1 - x0) * self.across, (y1 - y0) * self.down)


@dataclass(frozen=True)
class Header:
    projection: Projection | None = None
    doubt: str | None = None  # why the header suggests that this is no frontal chest
    spacing: Spacing | None = None

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        view, part = code(dataset, "ViewPosition"), code(dataset, "BodyPartExamined")
        doubt = None
        if view in _SIDE_VIEWS:
            doubt = f"the header's view is {view}"
        elif part and not _CHEST.search(part):
            doubt = "the header names another body part"
        projection: Projection | None = "PA" if view == "PA" else "AP" if view == "AP" else None
        return cls(projection, doubt, _spacing(dataset))


def code(dataset: Dataset, keyword: str) -> str:
    return str(dataset.get(keyword) or "").strip().upper()


def day(dataset: Dataset, keyword: str) -> date | None:
    try:
        return date.fromisoformat(re.sub(r"[-./]", "", code(dataset, keyword)))
    except ValueError:
        return None


def age_in_years(dataset: Dataset) -> float | None:
    if stated := re.fullmatch(r"(\d+(?:\.\d+)?) *([YMWD]?)[A-Z]*", code(dataset, "PatientAge")):
        return float(stated[1]) * _YEARS_PER[stated[2]]
    born = day(dataset, "PatientBirthDate")
    examined = day(dataset, "StudyDate") or day(dataset, "ContentDate")
    if born is None or examined is None or examined < born:
        return None
    return examined.year - born.year - ((examined.month, examined.day) < (born.month, born.day))


def _spacing(dataset: Dataset) -> Spacing | None:
    stated, detector = (
        pixel_spacing(dataset, "PixelSpacing"),
        pixel_spacing(dataset, "ImagerPixelSpacing"),
    )
    calibration = code(dataset, "PixelSpacingCalibrationType")
    if stated and calibration in ("GEOMETRY", "FIDUCIAL"):
        return Spacing(*stated, f"Pixel Spacing, calibrated by {calibration.lower()}")
    if stated and stated != detector:
        return Spacing(*stated, "Pixel Spacing, calibration not stated")
    if detector:
        return Spacing(*detector, "Imager Pixel Spacing, at the detector, so magnified")
    if film := pixel_spacing(dataset, "NominalScannedPixelSpacing"):
        return Spacing(*film, "Nominal Scanned Pixel Spacing, on the film, so magnified")
    return None


def pixel_spacing(dataset: Dataset, keyword: str) -> tuple[float, float] | None:
    try:
        down, across = map(float, dataset.get(keyword))
    except (TypeError, ValueError):
        return None
    # Converters write 0 or 1 when they know no spacing.
    usable = 0 < down < math.inf and 0 < across < math.inf and (down, across) != (1, 1)
    return (across, down) if usable else None


def first_number(dataset: Dataset, keyword: str) -> float | None:
    value = dataset.get(keyword)
    try:
        number = float(value[0] if isinstance(value, MultiValue) else value)
    except (IndexError, TypeError, ValueError):
        return None
    return number if math.isfinite(number) else None


def is_negative(dataset: Dataset) -> bool:
    """Whether high values are shown dark. A DX image says it in both ways, which is still once."""
    monochrome1 = code(dataset, "PhotometricInterpretation") == "MONOCHROME1"
    return monochrome1 or code(dataset, "PresentationLUTShape") == "INVERSE"


def nominal_spacing(dataset: Dataset) -> tuple[float, float]:
    """Between rows and between columns: right in its proportions, and not always in mm."""
    keywords = (
        "PixelSpacing",
        "ImagerPixelSpacing",
        "NominalScannedPixelSpacing",
        "PixelAspectRatio",
    )
    sizes = (pixel_spacing(dataset, keyword) for keyword in keywords)
    across, down = next(filter(None, sizes), (1, 1))
    return (down, across) if 0.25 <= down / across <= 4 else (1, 1)
