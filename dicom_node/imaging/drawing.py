"""What every drawn picture needs. Colours are RGB."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

Canvas = NDArray[np.uint8]
BLACK, WHITE, GREY, YELLOW = (0, 0, 0), (255, 255, 255), (170, 170, 170), (255, 225, 70)


def write(
    canvas: Canvas, text: str, at: tuple[int, int], colour: Sequence[int], size: float = 0.65
) -> None:
    cv2.putText(canvas, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def png(canvas: Canvas) -> bytes:
    return cv2.imencode(".png", canvas[..., ::-1])[1].tobytes()
