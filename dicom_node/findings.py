"""What the node found, as plain values.

An analysis says what it found with segments, lengths and verdicts. The result objects are built
from those alone, so they need to know no analysis by name.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

PRIVATE_SCHEME = "99DICOMNODE"
DISCLAIMER = "research use, not for diagnosis"

Projection = Literal["PA", "AP"]
Pattern = Literal["normal", "pneumonia", "covid"]
Severity = Literal["normal", "mild", "severe"]
Point = tuple[float, float]
"""Column and row on the source image, with 0, 0 at the top-left corner of its first pixel."""
Line = tuple[Point, Point]


class Declined(Exception):
    """Not an image for this node. The message tells an operator why."""


class Unreadable(Exception):
    """A file that is damaged or is not DICOM. The message tells an operator why."""


class Abstained(Exception):
    """The right kind of image, on which an analysis cannot be trusted. The message says why."""


@dataclass(frozen=True)
class Concept:
    value: str
    scheme: str
    meaning: str


PRESENT = Concept("52101004", "SCT", "Present")
ABSENT = Concept("272519000", "SCT", "Absent")
UNDETERMINED = Concept("373068000", "SCT", "Undetermined")
THORACIC_DIAMETER = Concept("THORACIC_DIAM", PRIVATE_SCHEME, "Inner thoracic diameter")


@dataclass(frozen=True, eq=False)
class Segment:
    organ: Concept
    colour: tuple[int, int, int]
    mask: NDArray[np.bool_] = field(repr=False)  # on the source's grid; for a CT, one per image
    images: tuple[int, ...] = (0,)  # a CT's slices are counted from the head


@dataclass(frozen=True)
class Length:
    concept: Concept
    site: Concept
    line: Line
    value: float
    unit: Literal["mm", "pixels"]
    comment: str


@dataclass(frozen=True)
class Quantity:
    """A number that a verdict rests on, with the lines or the outline that it comes from."""

    concept: Concept
    value: float
    unit: Literal["ratio", "%"]
    shapes: tuple[tuple[Point, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One analysis's answer."""

    analysis: str
    statement: str  # one sentence that can be dictated
    verdicts: dict[Concept, Concept]  # each question's answer
    image: int = 0  # the one that lines and outlines lie on
    quantities: tuple[Quantity, ...] = ()  # none where the analysis abstained
    parameters: tuple[str, ...] = ()  # such as the thresholds used
    segments: tuple[Segment, ...] = ()
    lengths: tuple[Length, ...] = ()
    notes: tuple[str, ...] = ()
    # PNG files by name, drawn only when they are asked for.
    pictures: dict[str, Callable[[], bytes]] = field(default_factory=dict, repr=False)

    @property
    def decisive_lengths(self) -> list[Length]:
        """Those that the verdict's numbers come from."""
        shapes = [shape for quantity in self.quantities for shape in quantity.shapes]
        return [length for length in self.lengths if length.line in shapes]

    def as_json(self) -> dict[str, object] | None:
        numbers = {each.concept.meaning: each.value for each in self.quantities}
        answers = {question.meaning: answer.meaning for question, answer in self.verdicts.items()}
        return {**numbers, **answers, "statement": self.statement}


@dataclass(frozen=True, kw_only=True)
class Abstention(Finding):
    reason: str

    def as_json(self) -> None:
        return None


@dataclass(frozen=True, kw_only=True)
class Cardiothoracic(Finding):
    ctr: float
    threshold: float
    view: Projection | None
    cardiomegaly: bool | None
    borderline: bool
    cardiac_diameter: Length
    thoracic_diameter: Length
    right_extent: Length
    left_extent: Length

    def as_json(self) -> dict[str, object]:
        return {
            "ctr": self.ctr,
            "threshold": self.threshold,
            "view": self.view,
            "cardiomegaly": self.cardiomegaly,
            "borderline": self.borderline,
            "cardiac_diameter": self.cardiac_diameter.value,
            "thoracic_diameter": self.thoracic_diameter.value,
            "right_extent": self.right_extent.value,
            "left_extent": self.left_extent.value,
            "unit": self.cardiac_diameter.unit,
            "statement": self.statement,
        }


@dataclass(frozen=True, kw_only=True)
class Covid(Finding):
    pattern: Pattern | Literal["indeterminate"]
    subtype: str | None
    probabilities: dict[str, float]  # calibrated, for three equally common classes
    branches: dict[str, dict[str, float]]  # what the image and radiomics branches each gave
    map_position: Point

    def as_json(self) -> dict[str, object]:
        return {
            "class": self.pattern,
            "subtype": self.subtype,
            "probabilities": self.probabilities,
            "statement": self.statement,
        }


@dataclass(frozen=True)
class PectusLevel:
    image: int
    below_top_mm: float
    sternum_to_spine_mm: float
    haller_index: float
    correction_index: float
    network: Severity


@dataclass(frozen=True, kw_only=True)
class Pectus(Finding):
    verdict: Severity
    haller_index: float
    correction_index: float
    slice_proportions: dict[str, float]
    vote: Severity
    levels: tuple[PectusLevel, ...]  # down the sternum

    def as_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict,
            "haller_index": self.haller_index,
            "correction_index": self.correction_index,
            "slice_proportions": self.slice_proportions,
            "vote": self.vote,
            "statement": self.statement,
        }


_Kind = TypeVar("_Kind", bound=Finding)


@dataclass(frozen=True)
class Findings:
    """All that was found on one image."""

    answers: tuple[Finding, ...]
    models: dict[str, str]  # name to version
    notes: tuple[str, ...] = ()

    @property
    def segments(self) -> list[Segment]:
        return [segment for answer in self.answers for segment in answer.segments]

    def of(self, kind: type[_Kind]) -> _Kind | None:
        return next((answer for answer in self.answers if isinstance(answer, kind)), None)

    @property
    def statement(self) -> str:
        return " ".join(answer.statement for answer in self.answers)

    @property
    def all_notes(self) -> list[str]:
        return [*(note for answer in self.answers for note in answer.notes), *self.notes]

    @property
    def abstained(self) -> dict[str, str]:
        return {each.analysis: each.reason for each in self.answers if isinstance(each, Abstention)}

    def as_json(self) -> dict[str, object]:
        return {
            **{answer.analysis: answer.as_json() for answer in self.answers},
            "abstained": self.abstained,
            "notes": self.all_notes,
            "models": self.models,
        }


@dataclass(frozen=True)
class Result:
    """A finished DICOM object. Every delivery of it sends these bytes."""

    sop_class_uid: str
    sop_instance_uid: str
    series_instance_uid: str
    data: bytes = field(default=b"", repr=False)
