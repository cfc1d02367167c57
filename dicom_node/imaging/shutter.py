"""The display shutter, behind which a viewer hides the unexposed edge of the detector."""

from contextlib import suppress

import cv2
import numpy as np
from pydicom import Dataset

from dicom_node.imaging.header import code
from dicom_node.imaging.picture import Mask

_LEAST_OPENING = 0.1  # of the image; a smaller one is a header's mistake


def opening(dataset: Dataset, shape: tuple[int, ...], factor: int) -> Mask | None:
    """What the shutter leaves open, on a grid `factor` times coarser than the image's."""
    kinds = code(dataset, "ShutterShape")
    if not kinds:
        return None

    def numbers(*keywords: str) -> list[int]:
        values = np.hstack([np.asarray(dataset.get(keyword), float) for keyword in keywords])
        return [int(value) for value in np.rint((values - 1) / factor).clip(-1e6, 1e6)]

    with suppress(TypeError, ValueError):  # a shutter that cannot be read hides nothing
        shapes = np.zeros((3, *shape), np.uint8)
        if "RECTANGULAR" in kinds:
            left, right = numbers("ShutterLeftVerticalEdge", "ShutterRightVerticalEdge")
            top, bottom = numbers("ShutterUpperHorizontalEdge", "ShutterLowerHorizontalEdge")
            cv2.rectangle(shapes[0], (left, top), (right, bottom), (1,), cv2.FILLED)
        if "CIRCULAR" in kinds:
            row, column, radius = numbers("CenterOfCircularShutter", "RadiusOfCircularShutter")
            cv2.circle(shapes[1], (column, row), abs(radius), (1,), cv2.FILLED)
        if "POLYGONAL" in kinds:
            corners = np.array(numbers("VerticesOfThePolygonalShutter"), np.int32).reshape(-1, 2)
            cv2.fillPoly(shapes[2], [corners[:, ::-1].copy()], (1,))
        drawn = shapes[shapes.any(axis=(1, 2))]
        if len(drawn) and drawn.all(axis=0).mean() >= _LEAST_OPENING:
            return np.asarray(drawn.all(axis=0))
    return None
