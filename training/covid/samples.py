"""What the branches are shown, drawn so that the source says as little as possible of the class."""

from collections import Counter
from collections.abc import Hashable, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from dicom_node.analyses.covid.radiomics.matrices import Values
from dicom_node.analyses.covid.region import Region, lungs_only
from dicom_node.imaging.picture import Picture, Pixels
from training.appearance import vary
from training.covid.chests import SIZE, Chest

_VARIED = 0.65  # the rest keep the texture that the node will meet
_CLASS_SHARES = {"normal": 0.24, "pneumonia": 0.32, "covid": 0.33, "": 0.11}


def chances(labels: Sequence[str], groups: Sequence[Hashable]) -> Values:
    """Classes get fixed shares. Within one, a group gets the square root of its natural share."""
    counts = Counter(zip(labels, groups, strict=True))
    weights = np.array([counts[key] ** -0.5 for key in zip(labels, groups, strict=True)])
    for label in set(labels):
        members = np.equal(labels, label)
        weights[members] *= _CLASS_SHARES[label] / weights[members].sum()
    return np.asarray(weights / weights.sum())


def source_and_view(chest: Chest) -> tuple[str, str]:
    return chest.case.site, chest.case.view


def varied_region(chest: Chest, rng: Generator) -> Region:
    thorax = chest.thorax.astype(np.float32)
    if rng.random() < 0.3:
        thorax = Picture(thorax).resized(int(rng.integers(SIZE, 256))).resized(len(thorax)).pixels
    left, right = (_jittered(hull, rng) for hull in chest.lungs.hulls)
    return lungs_only(vary(thorax, rng) if rng.random() < _VARIED else thorax, (left, right), SIZE)


def _jittered(hull: np.ndarray, rng: Generator) -> np.ndarray:
    centre = hull.mean(axis=0)
    moved = centre + (hull - centre) * rng.normal(1, 0.025, 2) + rng.normal(0, 1.5, 2)
    return np.asarray(np.rint(moved), np.int32)


def reframed(pixels: Pixels, rng: Generator) -> Pixels:
    """Turned, shifted, mirrored, and of other proportions."""
    turn = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 3), 1)[:, :2]
    linear = turn * rng.uniform(0.9, 1.08, 2) * (rng.choice([-1, 1]), 1)
    centre = np.full(2, (SIZE - 1) / 2)
    shift = centre - linear @ centre + rng.normal(0, 3, 2)
    return np.asarray(cv2.warpAffine(pixels, np.c_[linear, shift], (SIZE, SIZE)), np.float32)
