"""The lines of the cardiothoracic ratio, on the anatomy's grid and finer than its pixels."""

from dataclasses import dataclass

import numpy as np

from dicom_node.analyses.anatomy.segmentation import Anatomy
from dicom_node.analyses.outlines import borders
from dicom_node.findings import Abstained, Line, Point
from dicom_node.imaging.picture import Box, Pixels


@dataclass(frozen=True)
class Span:
    """An organ's outermost points. `left` and `right` are the picture's, not the patient's."""

    left: Point
    right: Point

    @property
    def width(self) -> float:
        return self.right[0] - self.left[0]

    def at(self, row: float) -> Line:
        return (self.left[0], row), (self.right[0], row)


@dataclass(frozen=True)
class Measurement:
    heart: Span
    thorax: Span
    thorax_row: float  # where the lungs are widest
    midline: float

    @property
    def ctr(self) -> float:
        return self.heart.width / self.thorax.width

    @property
    def right_extent(self) -> Line:
        return self.heart.left, (self.midline, self.heart.left[1])

    @property
    def left_extent(self) -> Line:
        return (self.midline, self.heart.right[1]), self.heart.right

    @property
    def cardiac_diameter(self) -> Line:
        return self.heart.at(self.heart.right[1])

    @property
    def thoracic_diameter(self) -> Line:
        return self.thorax.at(self.thorax_row)


def measure(anatomy: Anatomy) -> Measurement:
    heart, lungs = anatomy.heart.pixels, anatomy.lungs.pixels
    if heart.max() <= 0 or lungs.max() <= 0:
        raise Abstained("the heart and lungs were not found")
    heart_span = _span(*borders(heart))
    rows, lefts, rights = borders(lungs)
    # The ribs' centre at every level stands in for the spine. It cannot change the CTR.
    box = Box.around(lungs > 0)
    upper = rows <= box.top + 0.6 * box.height
    midline = np.clip(
        np.median((lefts + rights)[upper] / 2), heart_span.left[0], heart_span.right[0]
    )
    widest = rows[np.argmax(rights - lefts)]
    return Measurement(heart_span, _span(rows, lefts, rights), float(widest), float(midline))


def _span(rows: Pixels, lefts: Pixels, rights: Pixels) -> Span:
    left, right = lefts.argmin(), rights.argmax()
    return Span((float(lefts[left]), float(rows[left])), (float(rights[right]), float(rows[right])))
