"""What every drawn picture needs. Colours are RGB."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from dicom_node.imaging.picture import Picture, Pixels

Canvas = NDArray[np.uint8]
BLACK, WHITE, GREY, YELLOW = (0, 0, 0), (255, 255, 255), (170, 170, 170), (255, 225, 70)


def write(
    canvas: Canvas, text: str, at: tuple[int, int], colour: Sequence[int], size: float = 0.65
) -> None:
    cv2.putText(canvas, text, at, cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def png(canvas: Canvas) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR))[1].tobytes()


def jpeg(canvas: Canvas) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(canvas, cv2.COLOR_RGB2BGR))[1].tobytes()


def grey_png(pixels: Pixels, longest_side: int) -> bytes:
    scale = min(longest_side / max(pixels.shape), 1)
    small = cv2.resize(pixels, None, None, scale, scale, cv2.INTER_AREA)
    return cv2.imencode(".png", np.rint(small * 255).astype(np.uint8))[1].tobytes()


def grey_canvas(pixels: Pixels) -> Canvas:
    return np.asarray(cv2.cvtColor((pixels * 255).astype(np.uint8), cv2.COLOR_GRAY2RGB), np.uint8)


def heat_canvas(pixels: Pixels, heat: Pixels) -> Canvas:
    """A square picture, coloured where the coarse `heat` is high."""
    heat = Picture(heat / (heat.max() or 1)).resized(len(pixels)).pixels
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
    opacity = 0.5 * heat[..., None]
    return np.asarray(grey_canvas(pixels) * (1 - opacity) + colours * opacity, np.uint8)
