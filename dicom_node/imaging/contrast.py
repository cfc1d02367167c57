"""The grey scales that a model can ask for. Each maps any range of values onto 0 to 1."""

from collections.abc import Callable

import cv2
import numpy as np

from dicom_node.imaging.picture import Pixels

_LEVELS = 1024


def stretch(pixels: Pixels) -> Pixels:
    """Linear between the percentiles 0.5 and 99.5, so that burned-in markers set no limit."""
    step = max(1, min(pixels.shape) // 64)
    sample = np.sort(pixels[::step, ::step], axis=None)
    clipped = sample.size // 200
    low, high = float(sample[clipped]), float(sample[-1 - clipped])
    return np.asarray(np.clip((pixels - low) / (high - low or 1), 0, 1), np.float32)


def equalise(pixels: Pixels) -> Pixels:
    """Each pixel's rank, which is the same under any window or tone curve that clips nothing."""
    levels = (stretch(pixels) * (_LEVELS - 1) + 0.5).astype(np.intp)
    counts = np.bincount(levels.ravel(), minlength=_LEVELS)
    ranks = (counts.cumsum() - counts / 2) / levels.size
    return np.asarray(ranks, np.float32).take(levels)


def clahe(pixels: Pixels) -> Pixels:
    """Contrast-limited adaptive histogram equalisation."""
    grey = (stretch(pixels) * 255).astype(np.uint8)
    return np.asarray(cv2.createCLAHE(2.0, (8, 8)).apply(grey), np.float32) / np.float32(255)


CONTRASTS: dict[str, Callable[[Pixels], Pixels]] = {
    "stretch": stretch,
    "equalise": equalise,
    "clahe": clahe,
}
