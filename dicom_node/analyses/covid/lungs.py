"""The two lungs as CIRCA wants them, and how far their outlines can be trusted."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from dicom_node.analyses.anatomy.segmentation import Anatomy
from dicom_node.findings import Abstained
from dicom_node.imaging.picture import Box

Outline = NDArray[np.int32]
_SMOOTHING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_LEAST_AREA = 0.01  # of the picture


@dataclass(frozen=True, eq=False)
class Lungs:
    hulls: tuple[Outline, Outline]  # on the anatomy's grid, the picture's left first
    box: Box
    quality: float  # 0 to 1
    size: float  # the shorter side of the box, in the source's pixels

    @classmethod
    def of(cls, anatomy: Anatomy) -> Self:
        mask = (anatomy.lungs.pixels > 0).view(np.uint8)
        opened = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SMOOTHING)
        found, _ = cv2.findContours(opened, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        outlines = [np.asarray(o, np.int32) for o in sorted(found, key=cv2.contourArea)[-2:]]
        if len(outlines) < 2 or cv2.contourArea(outlines[0]) < _LEAST_AREA * mask.size:
            raise Abstained("two separate lungs were not found")
        outlines.sort(key=lambda outline: float(outline[..., 0].mean()))
        # A hull also closes holes, and takes in consolidation that the outline went round.
        first, second = (np.asarray(cv2.convexHull(outline), np.int32) for outline in outlines)
        left, top, width, height = cv2.boundingRect(np.concatenate(outlines))
        pixel_size = anatomy.lungs.pixel_size
        eccentricity, uprightness, area, solidity = np.transpose(
            [_shape(outline, pixel_size) for outline in outlines]
        )
        share = 2 * area.min() / (width * height)  # of the box, so that margins do not count
        return cls(
            (first, second),
            Box(left, top, left + width, top + height),
            float(np.mean([eccentricity.min(), uprightness.mean(), min(share, 1), solidity.min()])),
            min(width * pixel_size[0], height * pixel_size[1]),
        )

    def problem(self, thresholds: dict[str, float]) -> str | None:
        if self.size < thresholds["lung_size"]:
            return f"the lungs span under {thresholds['lung_size']:.0f} pixels"
        if self.quality < thresholds["lung_quality"]:
            return "the outline of the lungs is of too low a quality"
        return None


def _shape(outline: Outline, pixel_size: tuple[float, float]) -> tuple[float, float, float, float]:
    """The eccentricity and uprightness of the ellipse of equal moments; area; solidity."""
    moments = cv2.moments((outline * pixel_size).astype(np.float32))
    across, down, both = moments["mu20"], moments["mu02"], moments["mu11"]
    gap = math.hypot(down - across, 2 * both)
    lean = abs(math.atan2(2 * both, down - across)) / 2
    area = cv2.contourArea(outline)
    return (
        math.sqrt(2 * gap / (across + down + gap)),
        1 - lean / (math.pi / 2),
        area,
        area / cv2.contourArea(cv2.convexHull(outline)),
    )
