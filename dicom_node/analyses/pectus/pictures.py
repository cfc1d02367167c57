"""The indices along the sternum, and what the classifier attended to."""

from collections.abc import Sequence

import cv2
import numpy as np

from dicom_node.analyses.pectus.indices import MILD_CORRECTION, SEVERE_CORRECTION, SEVERE_HALLER
from dicom_node.analyses.pectus.vote import Ballot
from dicom_node.findings import PectusLevel
from dicom_node.imaging.contrast import chest_wall
from dicom_node.imaging.drawing import BLACK, GREY, WHITE, Canvas, heat_canvas, png, write
from dicom_node.imaging.picture import Picture

_SIDE = 576
_WIDTH, _HEIGHT, _LEFT, _TOP, _BOTTOM = 720, 280, 64, 44, 50
_COLOURS = {"normal": (40, 150, 90), "mild": (230, 150, 20), "severe": (220, 60, 50)}


def grad_cam_png(hounsfield: Picture, ballot: Ballot) -> bytes:
    canvas = heat_canvas(chest_wall(hounsfield.resized(_SIDE).pixels), ballot.attention)
    write(canvas, f"Grad-CAM on the key slice, for '{ballot.severity}'", (14, 28), WHITE)
    return png(canvas)


def profile_png(levels: Sequence[PectusLevel], key: int) -> bytes:
    corrections = [100 * level.correction_index for level in levels]
    hallers = [level.haller_index for level in levels]
    legend = np.full((40, _WIDTH, 3), 255, np.uint8)
    write(legend, "The network's class for each slice:", (_LEFT, 24), BLACK, 0.5)
    for number, (name, colour) in enumerate(_COLOURS.items()):
        write(legend, name, (380 + 90 * number, 24), colour, 0.5)
    limits = 0, MILD_CORRECTION, SEVERE_CORRECTION
    upper = _plot("Correction index, %", corrections, limits, levels, key)
    lower = _plot("Haller index", hallers, (1.5, SEVERE_HALLER), levels, key)
    return png(np.vstack([upper, lower, legend]))


def _plot(
    title: str, values: list[float], marks: Sequence[float], levels: Sequence[PectusLevel], key: int
) -> Canvas:
    canvas = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    low, high = min(*values, *marks), 1.05 * max(*values, *marks)
    length = levels[-1].below_top_mm

    def place(millimetres: float, value: float) -> tuple[int, int]:
        x = _LEFT + (_WIDTH - _LEFT - 30) * millimetres / length
        return round(x), round(_TOP + (_HEIGHT - _TOP - _BOTTOM) * (high - value) / (high - low))

    write(canvas, title, (_LEFT, 28), BLACK)
    for mark in marks:
        cv2.line(canvas, place(0, mark), place(length, mark), GREY)
        write(canvas, f"{mark:g}", (14, place(0, mark)[1] + 5), BLACK, 0.5)
    for step in range(0, int(length) + 1, 20):
        write(canvas, str(step), (place(step, low)[0] - 8, _HEIGHT - 30), BLACK, 0.45)
    write(canvas, "mm, down the sternum", (_WIDTH // 2 - 70, _HEIGHT - 10), BLACK, 0.45)
    points = [place(level.below_top_mm, x) for level, x in zip(levels, values, strict=True)]
    cv2.polylines(canvas, [np.array(points)], False, BLACK, 1, cv2.LINE_AA)
    for level, point in zip(levels, points, strict=True):
        cv2.circle(canvas, point, 5, _COLOURS[level.network], cv2.FILLED, cv2.LINE_AA)
    cv2.circle(canvas, points[key], 10, BLACK, 2, cv2.LINE_AA)
    return canvas
