"""One pass of the scanner through the patient."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from dicom_node.imaging.ct.slices import Slice
from dicom_node.imaging.picture import Picture

WIDEST_STEP = 15  # mm; a funnel could hide between slices further apart
_NEARBY = 3  # steps


class Volume:
    """Slices at distinct positions, from the head to the feet."""

    def __init__(self, slices: Iterable[Slice]) -> None:
        self.slices = sorted(slices, key=lambda each: -each.height)
        heights = np.array([each.height for each in self.slices])
        self.levels = heights[0] - heights  # mm below the first slice
        self._decoded: dict[int, Picture] = {}

    def hounsfield(self, index: int) -> Picture:
        if index not in self._decoded:
            self._decoded[index] = self.slices[index].hounsfield()
        return self._decoded[index]

    def every(self, step: float, top: float = 0, bottom: float = np.inf) -> list[int]:
        """Slices between two levels, at least `step` mm apart."""
        chosen: list[int] = []
        for index in np.flatnonzero((self.levels >= top) & (self.levels <= bottom)).tolist():
            if not chosen or self.levels[index] - self.levels[chosen[-1]] >= step:
                chosen.append(index)
        return chosen

    def gap(self) -> float | None:
        """The widest stretch in which slices are missing, in mm.

        A scanner may change its step. A gap is a step far longer than those on both sides of it,
        unless the images' numbers show that none is missing there.
        """
        steps, gaps = np.diff(self.levels), []
        for index, (one, other) in enumerate(pairwise(self.slices)):
            sides = steps[max(index - _NEARBY, 0) : index], steps[index + 1 :][:_NEARBY]
            usual = max((side.min() for side in sides if side.size), default=np.inf)
            in_turn = abs(one.number - other.number) == 1 and steps[index] <= WIDEST_STEP
            if steps[index] > 1.5 * usual and not in_turn:
                gaps.append(float(steps[index]))
        return max(gaps, default=None)
