"""Random training views of a radiograph and its masks."""

import cv2
import numpy as np
from numpy.random import Generator

from dicom_node.analyses.anatomy.segmentation import THORAX_MARGIN
from dicom_node.imaging.picture import Box, Pixels
from training.appearance import smooth_noise, vary
from training.framing import jittered, sampled, source_grid
from training.segmentation.targets import Target

_CLOSE_UP_SHARE = 0.8  # the node's second look gives the numbers, so it gets most of the practice


def draw(pixels: Pixels, target: Target, size: int, rng: Generator) -> tuple[Pixels, Pixels]:
    """A picture, and its target as 4 x size x size in the order of `Target`'s fields."""
    thorax = Box.around(target.lungs)
    x, y = source_grid(_frame(thorax, pixels.shape, rng), size, rng)
    if rng.random() < 0.5 and target.heart.any():
        x = _resize_heart(x, y, Box.around(target.heart), thorax, rng)
    picture = sampled(pixels, x, y, rng)
    planes = cv2.remap(target.planes(), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    masks = np.asarray(planes, np.float32).transpose(2, 0, 1) / np.float32(255)
    masks[:2] *= (x > -1) & (y > -1) & (x < pixels.shape[1]) & (y < pixels.shape[0])
    if rng.random() < 0.25:
        picture = _add_opacity(picture, masks[1], rng)
    return vary(picture, rng), masks


def _frame(thorax: Box, shape: tuple[int, ...], rng: Generator) -> Box:
    if rng.random() < _CLOSE_UP_SHARE:
        return jittered(thorax.grown(THORAX_MARGIN).within(shape), 0.025, rng)
    return jittered(Box(0, 0, shape[1], shape[0]).grown(rng.uniform(-0.03, 0.15)), 0.04, rng)


def _resize_heart(x: Pixels, y: Pixels, heart: Box, thorax: Box, rng: Generator) -> Pixels:
    """Widen or narrow the middle of the chest: few of the outlined hearts are large."""
    across = x - (heart.left + heart.right) / 2
    down = y - (heart.top + 0.65 * heart.height)
    aside = np.square(across / (0.8 * heart.width))
    reach = np.exp(-np.minimum(np.square(aside) + np.square(down / (0.7 * heart.height)), 20))
    room = np.clip(0.72 - heart.width / thorax.width, 0, 0.3)
    return np.asarray(x - float(rng.uniform(-0.1, room)) * across * reach, np.float32)


def _add_opacity(pixels: Pixels, lungs: Pixels, rng: Generator) -> Pixels:
    """Patchy consolidation, which leaves the chest wall where it was."""
    size = len(pixels)
    patches = smooth_noise(rng, 4, size) + 0.3 * smooth_noise(rng, 20, size)
    density = np.clip(patches, 0, 1) * cv2.blur(lungs, (9, 9)) * rng.uniform(0.3, 0.8)
    soft_tissue = np.quantile(pixels[::8, ::8], 0.8)
    return np.asarray(pixels + density * np.maximum(soft_tissue - pixels, 0), np.float32)
