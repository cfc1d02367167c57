"""The lungs alone, moved together: all that the classifiers see of a radiograph."""

from dataclasses import dataclass

import cv2
import numpy as np

from dicom_node.analyses.covid.lungs import Outline
from dicom_node.imaging.contrast import between_percentiles, equalise
from dicom_node.imaging.picture import Box, Mask, Pixels

_BRIGHTEST = np.float32(0.9999)  # inside the last radiomic bin, not on its edge


@dataclass(frozen=True, eq=False)
class Region:
    pixels: Pixels  # 0 outside the lungs
    mask: Mask


def lungs_only(thorax: Pixels, hulls: tuple[Outline, Outline], size: int) -> Region:
    """Stretched to a square, where the paper pads: proportions would tell the source."""
    left, right = np.zeros((2, *thorax.shape), np.uint8)
    for mask, hull in zip((left, right), hulls, strict=True):
        cv2.fillConvexPoly(mask, hull, (1,))
    gap = _gap(left, right)
    pixels, width = equalise(thorax), thorax.shape[1]
    joined = left.view(np.bool_)
    moved = right[:, gap:].view(np.bool_)
    np.copyto(pixels[:, : width - gap], pixels[:, gap:].copy(), where=moved)
    joined[:, : width - gap] |= moved

    box = Box.around(joined)
    square = size, size
    mask = cv2.resize(joined[box.slices].astype(np.float32), square) > 0.999
    small = np.asarray(cv2.resize(pixels[box.slices], square, None, 0, 0, cv2.INTER_AREA), "f")
    return Region(between_percentiles(small, small[mask], 0.05) * mask * _BRIGHTEST, mask)


def _gap(left: np.ndarray, right: np.ndarray) -> int:
    """How far the right one can move before they touch."""
    rows = left.any(axis=1) & right.any(axis=1)
    ends = left.shape[1] - left[rows, ::-1].argmax(axis=1)
    gaps = right[rows].argmax(axis=1) - ends
    return max(int(gaps.min()), 0) if gaps.size else 0
