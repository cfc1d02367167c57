"""Reasons not to trust a measurement. The limits are explained in docs/results.md."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dicom_node.analyses.anatomy.segmentation import Anatomy
from dicom_node.analyses.cardiothoracic.measurement import Measurement, measure
from dicom_node.findings import Abstained, Point
from dicom_node.imaging.contrast import equalise
from dicom_node.imaging.picture import Box, Pixels

_DOUBT = 2.0  # logits: between minus and plus this, the model is under 88% sure


@dataclass(frozen=True)
class Quality:
    ctr: float
    disagreement: float  # between the CTRs of the two looks
    blur: float  # how much wider the heart could be than it surely is, over the thorax's width
    outline_doubt: float  # the share of the lungs' area that the model is unsure of
    lung_balance: float  # the smaller lung's area over the larger one's
    heart_level: float  # of its centre: 0 at the apices, 1 at the lungs' lowest point
    tilt: float  # degrees
    rotation: float  # the apices' offset from the ribs' centre, over the thorax's width
    border_contrast: float  # heart less lung at the fainter border, on the equalised grey scale
    cut_side: float  # the share of the lungs' height that runs into a side of the picture

    @classmethod
    def of(cls, anatomy: Anatomy, measurement: Measurement) -> Self:
        heart, lungs = anatomy.heart.pixels, anatomy.lungs.pixels
        inside = lungs > 0
        thorax, heart_box = Box.around(inside), Box.around(heart > 0)
        areas = sorted(cv2.connectedComponentsWithStats(inside.view(np.uint8))[2][1:, -1])
        reach = heart[heart_box.top : heart_box.bottom].max(axis=0)
        tilt, rotation = _pose(anatomy, thorax)
        grey = cv2.blur(equalise(anatomy.picture.pixels), (3, 3)).astype(np.float32)
        return cls(
            ctr=measurement.ctr,
            disagreement=abs(measure(anatomy.first_look or anatomy).ctr - measurement.ctr),
            blur=np.count_nonzero(abs(reach) < _DOUBT) / thorax.width,
            outline_doubt=np.count_nonzero(abs(lungs) < _DOUBT) / np.count_nonzero(inside),
            lung_balance=float(areas[-2] / areas[-1]) if len(areas) > 1 else 0,
            heart_level=((heart_box.top + heart_box.bottom) / 2 - thorax.top) / thorax.height,
            tilt=tilt,
            rotation=rotation,
            border_contrast=min(
                _contrast(grey, heart, measurement.heart.left, -1),
                _contrast(grey, heart, measurement.heart.right, 1),
            ),
            cut_side=float(inside[:, [0, -1]].sum(axis=0).max() / thorax.height),
        )


def check_plausible(anatomy: Anatomy, measurement: Measurement) -> None:
    """Raises `Abstained` with the first reason that holds."""
    quality = Quality.of(anatomy, measurement)
    is_soft = quality.blur > 0.04  # a large heart has no lung beside it either, but is sharp
    for holds, reason in (
        (quality.cut_side > 0.25, "the chest is cut off at the edge of the image"),
        (quality.lung_balance < 0.45, "one lung is opaque or was not found"),
        (abs(quality.tilt) > 12, "the patient is markedly tilted"),
        (abs(quality.rotation) > 0.07, "the patient is markedly rotated"),
        (quality.border_contrast < -0.02 and is_soft, "a heart border is hidden by opacity"),
        (quality.blur > 0.11, "a heart border is hidden or indistinct"),
        (
            not (0.25 < quality.ctr < 0.85 and 0.45 < quality.heart_level < 1.1)
            or quality.outline_doubt > 0.23
            or quality.disagreement > 0.04,
            "the outlines of the heart and lungs are implausible",
        ),
    ):
        if holds:
            raise Abstained(reason)


def _pose(anatomy: Anatomy, thorax: Box) -> tuple[float, float]:
    """Tilt in the picture's plane, and rotation about the body's long axis.

    The ribs' centre line leans when the patient does. Turning the patient instead moves the
    trachea and upper mediastinum, which lie in front, sideways against that line.
    """
    band = Box(0, thorax.top + thorax.height // 8, 0, thorax.top + thorax.height * 6 // 10)
    rows = np.arange(band.top, band.bottom)
    inside = anatomy.lungs.pixels[rows] > 0
    steps = np.diff(inside.view(np.int8), axis=1, prepend=0, append=0)
    both = np.count_nonzero(steps, axis=1) == 4
    if both.sum() < 4:
        return 0, 0
    edges = np.nonzero(steps[both])[1].reshape(-1, 4)
    ribs, mediastinum = edges[:, [0, 3]].mean(axis=1), edges[:, [1, 2]].mean(axis=1)
    width, height = anatomy.lungs.pixel_size
    tilt = math.degrees(math.atan(np.polyfit(rows[both], ribs, 1)[0] * width / height))
    upper = len(ribs) // 3
    return tilt, float(np.median((mediastinum - ribs)[:upper])) / thorax.width


def _contrast(grey: Pixels, heart: Pixels, outermost: Point, outwards: int) -> float:
    """The silhouette sign: a border shows only where aerated lung lies against the heart."""
    size = len(grey)
    row = int(outermost[1])
    rows = np.arange(max(row - size // 12, 0), row + 1)
    rows = rows[heart[rows].max(axis=1) > 0]
    inside = heart[rows] > 0
    border = inside.argmax(axis=1) if outwards < 0 else size - 1 - inside[:, ::-1].argmax(axis=1)
    reach = outwards * np.arange(size // 100, size // 20)
    lung, muscle = (
        grey[rows[:, None], np.clip(border[:, None] + side * reach, 0, size - 1)]
        for side in (1, -1)
    )
    return float(muscle.mean() - lung.mean())
