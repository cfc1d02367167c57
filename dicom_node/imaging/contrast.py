"""The grey scales that a model can ask for. Each gives values from 0 to 1."""

from collections.abc import Callable

import cv2
import numpy as np

from dicom_node.imaging.picture import Pixels

_LEVELS = 1024


def stretch(pixels: Pixels) -> Pixels:
    """Linear between the percentiles 0.5 and 99.5, so that burned-in markers set no limit."""
    step = max(1, min(pixels.shape) // 64)
    return between_percentiles(pixels, pixels[::step, ::step], 0.5)


def between_percentiles(pixels: Pixels, sample: Pixels, percent: float) -> Pixels:
    """Linear over the values of `sample`, less `percent` of them at each end."""
    sample = np.sort(sample, axis=None)
    clipped = int(sample.size * percent / 100)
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


def chest_wall(hounsfield: Pixels) -> Pixels:
    """A CT window that is steep from fat to cartilage, and still shows air and dense bone."""
    return np.asarray(np.interp(hounsfield, (-1000, -200, 300, 900), (0, 0.2, 0.9, 1)), np.float32)


CONTRASTS: dict[str, Callable[[Pixels], Pixels]] = {
    "stretch": stretch,
    "equalise": equalise,
    "clahe": clahe,
    "chest_wall": chest_wall,
}
