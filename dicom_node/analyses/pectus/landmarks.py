"""The thoracic cavity, the vertebral body and the sternum on a slice."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dicom_node.analyses.outlines import largest
from dicom_node.analyses.pectus.indices import Indices
from dicom_node.analyses.prediction import predict
from dicom_node.imaging.picture import Mask, Picture, Pixels
from dicom_node.inference.model import Model

# The model marks the sternum only where a funnel is looked for: its body, and the xiphoid.
STRUCTURES = ["cavity", "vertebra", "sternum"]

_LUNG = -400  # Hounsfield units
_TURNS = np.radians(np.arange(-20, 20.1, 0.25))
_FLANKS = np.radians(np.arange(5, 141, 5))  # from straight back


@dataclass(frozen=True, eq=False)
class Landmarks:
    picture: Picture  # in Hounsfield units
    logits: Pixels  # a map for each structure, on the picture's grid
    indices: Indices | None

    @classmethod
    def of(cls, model: Model, picture: Picture) -> Self:
        size = len(picture.pixels)
        maps = predict(model, picture)["masks"]
        logits = np.array([largest(Picture(each).resized(size).pixels, 1) for each in maps])
        cavity, vertebra, sternum = logits
        return cls(picture, logits, Indices.of(cavity, vertebra, sternum, picture.pixels < _LUNG))

    @property
    def cavity(self) -> Mask:
        return np.asarray(self.logits[0] > 0)

    @property
    def has_spine(self) -> bool:
        return bool(self.logits[:2].max(axis=(1, 2)).min() > 0)


def askew(cavity: Mask) -> float:
    """The angle of the axis about which the back and sides of the rib cage are most alike.

    The front is left out: a one-sided funnel would turn it.
    """
    hull = cv2.convexHull(cv2.findNonZero(cavity.view(np.uint8)))[:, 0].astype(np.float64)

    def reach(angles: np.ndarray) -> np.ndarray:
        return np.asarray((np.stack([-np.sin(angles), np.cos(angles)], -1) @ hull.T).max(-1))

    difference = reach(_TURNS[:, None] + _FLANKS) - reach(_TURNS[:, None] - _FLANKS)
    sideways = np.sin(_FLANKS) / np.linalg.norm(np.sin(_FLANKS))  # what a mere shift would add
    residue = difference - np.outer(difference @ sideways, sideways)
    # A round chest has no axis to speak of, and is left as it lies.
    reluctance = 0.1 * np.ptp(hull[:, 0]) ** 2 * _TURNS**2
    return float(_TURNS[(np.square(residue).sum(axis=1) + reluctance).argmin()])
