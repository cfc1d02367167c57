"""Funnels by a second method, for evaluation alone: one thin-plate spline through the volume.

It shares nothing with the column-wise pressing that training uses.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

from dicom_node.imaging.picture import Pixels
from training.pectus.chests import GRID, Chest, Section
from training.pectus.tracing import MM

_COARSE = 37


@dataclass(frozen=True)
class Funnel:
    depth: float  # as a share of the sternum's distance from the spine
    level: float  # 0 at the top of the sternal region, 1 at its bottom
    half_length: float  # mm
    half_width: float  # as a share of the thorax's width
    side: float  # likewise
    tilt: float  # of the sternum, radians
    heart: float  # how far it gives way, as a share of the depth

    @classmethod
    def random(cls, rng: Generator) -> Self:
        ranges = (
            (0.05, 0.55),
            (0.55, 0.9),
            (70, 130),
            (0.24, 0.42),
            (-0.05, 0.05),
            (-0.3, 0.3),
            (0.2, 0.7),
        )
        return cls(*(float(rng.uniform(low, high)) for low, high in ranges))


def deformed(chest: Chest, funnel: Funnel) -> tuple[Pixels, Pixels]:
    """Hounsfield units, and masks from 0 to 1 as slices x structures x rows x columns."""
    region = [z for z, section in enumerate(chest.sections) if section.in_region]
    centre = region[0] + funnel.level * (region[-1] - region[0])
    scale = chest.slice_mm / MM
    points, moves = [], []
    for z in range(0, len(chest.sections), 2):
        nearest = chest.sections[int(np.clip(z, region[0], region[-1]))]
        strength = _raised_cosine((z - centre) * chest.slice_mm / funnel.half_length)
        for (y, x), move in _control_points(nearest, funnel, strength):
            points.append((z * scale, y + move[0], x + move[1]))
            moves.append(move)
    spline = RBFInterpolator(np.array(points), np.array(moves), smoothing=1.0)
    steps = np.linspace(0, GRID - 1, _COARSE)
    coarse = np.stack(np.meshgrid(steps, steps, indexing="ij"), -1).reshape(-1, 2)
    hu, masks = [], []
    for z, section in enumerate(chest.sections):
        field = spline(np.c_[np.full(len(coarse), z * scale), coarse]).T.reshape(
            2, _COARSE, _COARSE
        )
        source = np.indices((GRID, GRID)) - ndimage.zoom(field, (1, *[GRID / _COARSE] * 2), order=1)
        # Outside the region the sternum's columns are those of its nearest slice.
        sternum = chest.sections[int(np.clip(z, region[0], region[-1]))].masks[..., 2]
        planes = section.hu, section.masks[..., 0] / 255, section.masks[..., 1] / 255, sternum / 255
        image, *outlines = (
            ndimage.map_coordinates(p, source, order=1, mode="nearest") for p in planes
        )
        hu.append(image)
        masks.append(outlines)
    return np.array(hu, np.float32), np.array(masks, np.float32)


def _raised_cosine(distance: float) -> float:
    return float(1 + np.cos(np.pi * min(abs(distance), 1))) / 2


def _control_points(
    section: Section, funnel: Funnel, strength: float
) -> list[tuple[tuple[float, float], tuple[float, float]]]:
    """Points as (row, column), each with its move."""
    cavity, vertebra, sternum = (np.argwhere(section.masks[..., n] > 127) for n in range(3))
    (_, left), (back, right) = cavity.min(axis=0), cavity.max(axis=0)
    spine, middle, width = vertebra.mean(axis=0), sternum[:, 1].mean(), right - left
    room = vertebra[:, 0].min() - sternum[:, 0].max()
    depth, still = funnel.depth * room * strength, (0.0, 0.0)
    points = [((vertebra[:, 0].min(), spine[1]), still), ((back + 15, spine[1]), still)]
    points += [((y, x), still) for y in (spine[0] - room / 4, back) for x in (left, right)]
    for x in np.linspace(left + 0.06 * width, right - 0.06 * width, 13):
        wall = cavity[cavity[:, 1] == round(x), 0].min()
        drop = depth * _raised_cosine(((x - middle) / width - funnel.side) / funnel.half_width)
        drop += strength * np.tan(funnel.tilt) * (x - middle) * _raised_cosine((x - middle) / 40)
        points += [((wall, x), (drop, 0.0)), ((wall - 22, x), (drop, 0.0))]
    heart = vertebra[:, 0].min() - room / 2, middle + 0.1 * width
    return [*points, (heart, (0.4 * depth, funnel.heart * depth))]
