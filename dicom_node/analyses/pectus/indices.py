"""The Haller index and the correction index of one upright slice, and the verdict on them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dicom_node.analyses.outlines import borders
from dicom_node.findings import Line, Severity
from dicom_node.imaging.picture import Mask, Pixels

SEVERITIES: tuple[Severity, ...] = "normal", "mild", "severe"
MILD_CORRECTION, SEVERE_CORRECTION, SEVERE_HALLER = 10, 28, 3.25
_GUESS = 2.5  # pixels, about 4 mm in an adult


@dataclass(frozen=True)
class Indices:
    """Lines on the slice's grid, whose pixels are square."""

    transverse: Line
    sternum: Line  # `a`, from the level of the vertebra's front to the back of the sternum
    wall: Line  # `b`, from that level to the foremost point of the inner wall

    @classmethod
    def of(
        cls, cavity: Pixels, vertebra: Pixels, sternum: Pixels, lung: Mask | None = None
    ) -> Self | None:
        """From three maps of logits. None unless all are there, and lie as they should."""
        if min(cavity.max(), vertebra.max(), sternum.max()) <= 0:
            return None
        rows, lefts, rights = borders(cavity)
        widest = (rights - lefts).argmax()
        row = float(rows[widest])
        columns, fronts, _ = borders(cavity.T)
        base = float(borders(vertebra.T)[1].min())
        behind = np.flatnonzero(sternum.max(axis=0)[columns.astype(int)] > 0)
        if not behind.size or fronts[behind].max() >= base:
            return None

        def upright(at: int) -> Line:
            return (float(columns[at]), base), (float(columns[at]), float(fronts[at]))

        transverse = (float(lefts[widest]), row), (float(rights[widest]), row)
        deepest, foremost = behind[fronts[behind].argmax()], int(fronts.argmin())
        if lung is not None:
            # Against the lung the wall is seen. Against the heart it is guessed, a little forward.
            inside = np.minimum(fronts.astype(int) + 2, len(lung) - 1), columns.astype(int)
            seen = np.flatnonzero(lung[inside] & (fronts < fronts[foremost] + _GUESS))
            foremost = min([*seen, deepest], key=lambda at: fronts[at]) if seen.size else foremost
        return cls(transverse, upright(deepest), upright(foremost))

    @property
    def a(self) -> float:
        return self.sternum[0][1] - self.sternum[1][1]

    @property
    def b(self) -> float:
        return self.wall[0][1] - self.wall[1][1]

    @property
    def width(self) -> float:
        return self.transverse[1][0] - self.transverse[0][0]

    @property
    def haller(self) -> float:
        return self.width / self.a

    @property
    def correction(self) -> float:
        return (self.b - self.a) / self.b


def judge(haller: float, correction: float) -> tuple[Severity, str]:
    """The verdict and its wording. What is compared is each index as it is printed."""
    percent, raised = round(100 * correction), round(haller, 2) >= SEVERE_HALLER
    if percent < MILD_CORRECTION:
        words = f"no significant sternal depression (correction index below {MILD_CORRECTION}%)"
        flat = f"; the Haller index is {SEVERE_HALLER} or more, as in a flat chest"
        return "normal", words + (flat if raised else "")
    if percent >= SEVERE_CORRECTION:
        also = f", Haller index {SEVERE_HALLER} or more" if raised else ""
        return (
            "severe",
            f"severe pectus excavatum (correction index {SEVERE_CORRECTION}% or more{also})",
        )
    met = f"correction index {MILD_CORRECTION}% or more"
    if raised:
        return (
            "severe",
            f"severe pectus excavatum ({met} with a Haller index of {SEVERE_HALLER} or more)",
        )
    return (
        "mild",
        f"mild pectus excavatum, a sternal depression below the thresholds for severe ({met})",
    )
