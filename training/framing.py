"""Random framing of a picture: where each pixel of a square training view comes from."""

import cv2
import numpy as np
from numpy.random import Generator

from dicom_node.imaging.picture import Box, Pixels
from training.appearance import smooth_noise


def jittered(frame: Box, spread: float, rng: Generator) -> Box:
    moves = rng.normal(0, spread, 4) * ((frame.width, frame.height) * 2)
    return Box(*np.rint(frame + moves).astype(int).tolist())


def source_grid(frame: Box, size: int, rng: Generator) -> tuple[Pixels, Pixels]:
    """The frame, tilted, bent and at times mirrored."""
    steps = (np.arange(size, dtype=np.float32) + 0.5) / size - 0.5
    u, v = np.meshgrid(steps * (-1 if rng.random() < 0.1 else 1), steps)
    bend = float(rng.uniform(0, 0.016))
    u = (u + bend * smooth_noise(rng, 4, size)) * frame.width
    v = (v + bend * smooth_noise(rng, 4, size)) * frame.height
    tilt = rng.normal(0, 0.14 if rng.random() < 0.2 else 0.04)
    cos, sin = float(np.cos(tilt)), float(np.sin(tilt))
    x = cos * u - sin * v + (frame.left + frame.right - 1) / 2
    y = sin * u + cos * v + (frame.top + frame.bottom - 1) / 2
    return x.astype(np.float32), y.astype(np.float32)


def sampled(pixels: Pixels, x: Pixels, y: Pixels, rng: Generator) -> Pixels:
    # The node averages as it shrinks a picture; plain sampling would keep more grain.
    smooth = cv2.GaussianBlur(pixels, (3, 3), rng.uniform(0.3, 0.9))
    fill = cv2.BORDER_REPLICATE if rng.random() < 0.4 else cv2.BORDER_CONSTANT
    grey = (float(rng.choice([0, 0, 1, rng.random()])),)
    view = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=fill, borderValue=grey)
    return np.asarray(view, np.float32)
