"""The findings drawn on the radiograph, as a picture that any program can show."""

import textwrap

import cv2
import numpy as np
from numpy.typing import NDArray

from dicom_node.findings import DISCLAIMER, Findings, Length, Segment
from dicom_node.imaging.radiograph import Radiograph

Canvas = NDArray[np.uint8]

_WIDTH = 900
_LINE_HEIGHT = 30
_YELLOW, _WHITE, _GREY, _BLACK = (255, 225, 70), (255, 255, 255), (170, 170, 170), (0, 0, 0)


def overlay_png(radiograph: Radiograph, findings: Findings) -> bytes:
    rows, columns = radiograph.shape
    scale = _WIDTH / columns
    grey = (radiograph.picture.pixels * 255).astype(np.uint8)
    grey = np.asarray(cv2.resize(grey, (_WIDTH, round(rows * scale))), np.uint8)
    canvas = np.dstack([grey] * 3)
    for segment in findings.segments:
        _outline(canvas, segment)
    for answer in findings.answers:
        lines = answer.verdict.ratio.lines if answer.verdict.ratio else ()
        for length in answer.lengths:
            _rule(canvas, length, scale, labelled=length.line in lines)
    return cv2.imencode(".png", np.vstack([canvas, _caption(findings)])[..., ::-1])[1].tobytes()


def _outline(canvas: Canvas, segment: Segment) -> None:
    size = canvas.shape[1], canvas.shape[0]
    mask = cv2.resize(segment.mask.view(np.uint8), size, interpolation=cv2.INTER_NEAREST_EXACT)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    cv2.drawContours(canvas, outlines, -1, segment.colour, 2, cv2.LINE_AA)


def _rule(canvas: Canvas, length: Length, scale: float, *, labelled: bool) -> None:
    start, end = np.array(length.line) * scale
    tick = (end - start)[::-1] / max(float(np.linalg.norm(end - start)), 1) * 7
    for line in ((start, end), (start - tick, start + tick), (end - tick, end + tick)):
        cv2.polylines(canvas, [np.rint(line).astype(np.int32)], False, _YELLOW, 2, cv2.LINE_AA)
    if labelled:
        x, y = np.rint(start + 10).astype(int).tolist()
        text = f"{length.value:.0f} {length.unit}"
        _write(canvas, text, (x + 1, y + 15), _BLACK)
        _write(canvas, text, (x, y + 14), _YELLOW)


def _caption(findings: Findings) -> Canvas:
    lines = [(line, _WHITE) for line in textwrap.wrap(findings.statement, 80)]
    lines.append((f"Unverified AI result: {DISCLAIMER}.", _GREY))
    caption = np.zeros((_LINE_HEIGHT * len(lines) + 16, _WIDTH, 3), np.uint8)
    for number, (line, colour) in enumerate(lines, 1):
        _write(caption, line, (14, number * _LINE_HEIGHT), colour)
    return caption


def _write(canvas: Canvas, text: str, at: tuple[int, int], colour: tuple[int, int, int]) -> None:
    cv2.putText(canvas, text, at, cv2.FONT_HERSHEY_SIMPLEX, 0.65, colour, 1, cv2.LINE_AA)
