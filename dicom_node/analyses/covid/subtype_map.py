"""The subtype map with one case on it, as a picture."""

from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np

from dicom_node.analyses.covid.classifier import CLASSES, subtype_name
from dicom_node.analyses.covid.heads import Array, Mixtures
from dicom_node.imaging.drawing import BLACK, Canvas, png, write

_SIDE, _LEGEND = 640, 44
_COLOURS = np.array([(40, 150, 90), (50, 110, 220), (220, 70, 50)])


def map_png(mixtures: Mixtures, position: Array) -> bytes:
    """A case that lies beyond the map is shown at its edge."""
    empty, place = _empty_map(mixtures)
    canvas, (x, y) = empty.copy(), np.clip(place(position), 8, _SIDE - 8).tolist()
    for point in ((x, y), (490, _SIDE + 22)):
        cv2.drawMarker(canvas, point, BLACK, cv2.MARKER_TILTED_CROSS, 16, 3, cv2.LINE_AA)
    return png(canvas)


@lru_cache(1)
def _empty_map(mixtures: Mixtures) -> tuple[Canvas, Callable[[Array], tuple[int, int]]]:
    reach = 3 * np.sqrt(np.diagonal(mixtures.covariances, axis1=-2, axis2=-1))
    corners = np.vstack([*(mixtures.means - reach), *(mixtures.means + reach)])
    span = float(np.ptp(corners, axis=0).max())
    origin = (corners.min(axis=0) + corners.max(axis=0) - span) / 2

    def place(point: Array) -> tuple[int, int]:
        x, y = np.rint((point - origin) / span * _SIDE).astype(int).tolist()
        return x, y

    steps = (np.arange(_SIDE // 4) + 0.5) * 4 / _SIDE * span
    density = mixtures.densities(origin + np.dstack(np.meshgrid(steps, steps))).sum(axis=-1)
    ink = 0.55 * np.sqrt(density / density.max(axis=(0, 1)))
    tint = 255 * np.prod(1 - ink[..., None] * (1 - _COLOURS / 255), axis=-2)
    canvas = np.full((_SIDE + _LEGEND, _SIDE, 3), 255, np.uint8)
    canvas[:_SIDE] = cv2.resize(tint.astype(np.uint8), (_SIDE, _SIDE))

    for pattern, (name, colour) in enumerate(zip(CLASSES, _COLOURS.tolist(), strict=True)):
        write(canvas, name, (20 + 150 * pattern, _SIDE + 28), colour)
        for rank, mean in enumerate(mixtures.means[pattern]):
            variances, axes = np.linalg.eigh(mixtures.covariances[pattern, rank])
            radii = np.rint(np.sqrt(variances) / span * _SIDE).astype(int).tolist()
            angle = float(np.degrees(np.arctan2(axes[1, 0], axes[0, 0])))
            x, y = place(mean)
            cv2.ellipse(canvas, (x, y), radii, angle, 0, 360, colour, 1, cv2.LINE_AA)
            write(canvas, subtype_name(pattern, rank), (x - 12, y + 7), [c // 2 for c in colour])
    write(canvas, "this case", (510, _SIDE + 28), BLACK)
    return canvas, place
