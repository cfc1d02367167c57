"""The findings drawn on the radiograph or the key slice, as a picture that any program can show."""

import textwrap

import cv2
import numpy as np
from pydicom import Dataset

from dicom_node.findings import DISCLAIMER, Findings, Length, Segment
from dicom_node.imaging.drawing import BLACK, GREY, WHITE, YELLOW, Canvas, grey_canvas, write
from dicom_node.imaging.header import nominal_spacing
from dicom_node.imaging.picture import Picture, scaling

_WIDTH = 900
_LINE_HEIGHT = 30


def draw_overlay(picture: Picture, header: Dataset, findings: Findings, image: int) -> Canvas:
    """`picture` shows that `image` of the source, ready for display, and `header` is its own."""
    across = _WIDTH / header.Columns
    down = across * float(np.divide(*nominal_spacing(header)))
    shown = picture.resampled(scaling(1 / across, 1 / down), (_WIDTH, round(header.Rows * down)))
    canvas = grey_canvas(shown.pixels)
    for segment in findings.segments:
        if image in segment.images:
            _outline(canvas, segment, image)
    for answer in (each for each in findings.answers if each.image == image):
        for length in answer.lengths:
            _rule(canvas, length, (across, down), labelled=length in answer.decisive_lengths)
    return np.vstack([canvas, _caption(findings)])


def _outline(canvas: Canvas, segment: Segment, image: int) -> None:
    planes = segment.mask.reshape(-1, *segment.mask.shape[-2:]).view(np.uint8)
    size = canvas.shape[1], canvas.shape[0]
    smooth = cv2.resize(planes[segment.images.index(image)] * 255, size) > 127
    outlines, _ = cv2.findContours(smooth.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(canvas, outlines, -1, segment.colour, 2, cv2.LINE_AA)


def _rule(canvas: Canvas, length: Length, scale: tuple[float, float], *, labelled: bool) -> None:
    start, end = np.array(length.line) * scale
    tick = (end - start)[::-1] * (1, -1) / max(float(np.linalg.norm(end - start)), 1) * 7
    for line in ((start, end), (start - tick, start + tick), (end - tick, end + tick)):
        cv2.polylines(canvas, [np.rint(line).astype(np.int32)], False, YELLOW, 2, cv2.LINE_AA)
    if labelled:
        x, y = np.rint(0.88 * start + 0.12 * end + 8).astype(int).tolist()
        text = f"{length.value:.0f} {length.unit}"
        write(canvas, text, (x + 1, y + 15), BLACK)
        write(canvas, text, (x, y + 14), YELLOW)


def _caption(findings: Findings) -> Canvas:
    lines = [
        (line, WHITE) for answer in findings.answers for line in textwrap.wrap(answer.statement, 80)
    ]
    lines.append((f"Unverified AI result: {DISCLAIMER}.", GREY))
    caption = np.zeros((_LINE_HEIGHT * len(lines) + 16, _WIDTH, 3), np.uint8)
    for number, (line, colour) in enumerate(lines, 1):
        write(caption, line, (14, number * _LINE_HEIGHT), colour)
    return caption
