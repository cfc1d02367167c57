"""A funnel pressed into one slice, column by column. This is the method that training uses."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from dicom_node.imaging.picture import Box, Pixels
from training.pectus.chests import GRID, Section

_COLUMNS = np.arange(GRID, dtype=np.float32)


def pressed(
    section: Section, x: Pixels, y: Pixels, share: float, rng: Generator
) -> tuple[Pixels, Pixels]:
    """Where each point (x, y) of the deformed slice comes from.

    The sternum goes back by `share` of its distance from the spine, and the wall moves with it as
    one piece. Lung and fat behind it give way first, so that the heart comes to lie against it.
    """
    cavity, vertebra, sternum = np.moveaxis(section.masks > 127, -1, 0)
    thorax, spine = Box.around(cavity), Box.around(vertebra)
    middle = np.flatnonzero(sternum.any(axis=0)).mean() if sternum.any() else section.frame.x
    front = np.where(cavity.any(axis=0), cavity.argmax(axis=0), spine.top - 8)
    front = ndimage.gaussian_filter1d(np.minimum(front, spine.top - 8).astype(np.float32), 1.5)
    room = spine.top - front
    drop = _profile(middle, thorax.width, share * room[round(middle)], rng)
    drop = np.minimum(drop, 0.88 * room)

    soft = (section.hu > -20) & (np.arange(GRID)[:, None] > front + 1)
    gap = ndimage.gaussian_filter1d(soft.argmax(axis=0) - front - 1, 3)
    skipped = np.clip(gap, 0, np.maximum(drop, 0) * rng.uniform(0.3, 1))
    # Beside the spine the lung is squeezed all the way back.
    beside = np.clip(abs(_COLUMNS - (spine.left + spine.right) / 2) / spine.width - 0.7, 0, 1)
    anchor = spine.top - 1 + beside * 0.7 * (thorax.bottom - spine.top)

    front, drop, skipped, back = (
        np.interp(x, _COLUMNS, each).astype(np.float32) for each in (front, drop, skipped, anchor)
    )
    inward = (y - front - drop - 1) / np.maximum(back - front - drop - 1, 1)
    squeezed = front + skipped + 1 + inward * (back - front - skipped - 1)
    source_y = np.where(inward <= 0, y - drop, np.where(inward < 1, squeezed, y))

    # The heart escapes to the patient's left.
    escape = float(rng.uniform(-0.02, 0.04) + max(share, 0) * rng.uniform(0, 0.3)) * thorax.width
    across = np.cos(np.clip((x - section.frame.x) / (0.44 * thorax.width), -1, 1) * (np.pi / 2))
    depth = np.clip((y - front - drop) / np.maximum(spine.top - front - drop, 1), 0, 1)
    source_x = x - escape * np.square(across) * np.minimum(5 * np.minimum(depth, 1 - depth), 1)
    return source_x.astype(np.float32), source_y.astype(np.float32)


def _profile(middle: float, width: float, depth: float, rng: Generator) -> Pixels:
    """How far the wall goes back in each column: a cup or a saucer, perhaps one-sided or tilted."""
    aside = _COLUMNS - middle - rng.normal(0, 0.025) * width
    reach = width * rng.uniform(0.08, 0.26) * np.exp(np.sign(aside) * rng.normal(0, 0.22))
    bowl = np.exp(-(np.minimum(abs(aside / reach), 5) ** rng.uniform(1.7, 3)))
    slope = rng.normal(0, 0.08 + 0.25 * min(abs(depth) / 20, 1))
    tilt = (
        slope * (_COLUMNS - middle) * np.exp(-np.minimum(np.square((_COLUMNS - middle) / 20), 30))
    )
    return np.asarray(depth * bowl + tilt, np.float32)
