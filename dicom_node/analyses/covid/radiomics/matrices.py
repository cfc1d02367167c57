"""The counts that texture features are made from, in loops that Numba compiles.

They take grey levels from 1, with 0 outside the mask and in a margin all round. Flattened, a
pixel's neighbours then lie at fixed strides, and no line wraps round an edge.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from dicom_node.imaging.picture import Mask, Pixels

Levels = NDArray[np.uint8]
Counts = NDArray[np.int32]
Values = NDArray[np.float64]
_Loop = TypeVar("_Loop", bound=Callable[..., Any])


def compiled(loop: _Loop) -> _Loop:
    try:
        return cast(_Loop, numba.njit(loop, cache=True, error_model="numpy"))
    except RuntimeError:  # a service's user may have no folder to write the cache to
        return cast(_Loop, numba.njit(loop, error_model="numpy"))


@compiled
def binned(pixels: Pixels, mask: Mask, bin_width: float, lowest: float) -> Levels:
    """Pixels lie between 0 and 1, in at most 254 bins."""
    levels = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.uint8)
    below = int(lowest / bin_width) - 1
    for y in range(mask.shape[0]):
        for x in range(mask.shape[1]):
            if mask[y, x]:
                levels[y + 1, x + 1] = int(pixels[y, x] / bin_width) - below
    return levels


@compiled
def pairs_and_runs(flat: Levels, width: int, size: int) -> tuple[Counts, Counts]:
    """For each direction: level by next level, and length of run by level."""
    pairs = np.zeros((4, size, size), np.int32)
    runs = np.zeros((4, max(width, flat.size // width), size), np.int32)
    length = np.zeros(flat.size, np.uint16)  # of the run so far, at each pixel
    for direction, stride in enumerate((1, width - 1, width, width + 1)):
        before, here, after = flat[: -2 * stride], flat[stride:-stride], flat[2 * stride :]
        so_far = length[stride:]
        for i in range(here.size):
            level, following = here[i], after[i]
            if level:
                run = 1 + length[i] * (before[i] == level)
                so_far[i] = run
                pairs[direction, level, following] += 1
                runs[direction, run, level] += following != level
    return pairs, runs


@compiled
def zones(flat: Levels, width: int) -> Counts:
    """The level and size of every connected patch of one level, by flood fill."""
    unseen, count = flat.copy(), 0
    found, pending = np.empty((2, flat.size), np.int32), np.empty(flat.size, np.uint32)
    for start in range(flat.size):
        level = unseen[start]
        if level:
            unseen[start], pending[0], done, size = 0, start, 0, 1
            while done < size:
                for step in (1, -1, width - 1, width, width + 1, 1 - width, -width, -1 - width):
                    neighbour = np.uint32(pending[done] + step)
                    if unseen[neighbour] == level:
                        unseen[neighbour], pending[size] = 0, neighbour
                        size += 1
                done += 1
            found[0, count], found[1, count] = level, size
            count += 1
    return found[:, :count]


@compiled
def neighbourhoods(flat: Levels, width: int, size: int) -> tuple[Counts, Values]:
    """Level by number of equal neighbours; each level's summed distance from their mean."""
    dependences, distances = np.zeros((size, 9), np.int32), np.zeros(size)
    for i in range(width + 1, flat.size - width - 1):
        level = flat[i]
        if level:
            equal = inside = total = 0
            for step in (1, -1, width - 1, width, width + 1, 1 - width, -width, -1 - width):
                neighbour = flat[np.uint32(i + step)]
                equal += neighbour == level
                inside += neighbour > 0
                total += neighbour
            dependences[level, equal] += 1
            if inside:
                distances[level] += abs(level - total / inside)
    return dependences, distances


@compiled
def summary_of_pairs(pairs: Counts) -> tuple[Values, Values, Values, Values]:
    """For each direction, the symmetric matrix as shares: its cells that are not zero, and its
    distributions of level, of the levels' sum and of their difference."""
    size = pairs.shape[1]
    cells, most = np.zeros((4, size * size)), 1
    levels, sums, differences = np.zeros((4, size)), np.zeros((4, 2 * size)), np.zeros((4, size))
    for direction in range(4):
        unit, filled = 1 / max(2 * pairs[direction, :, 1:].sum(), 1), 0
        for i in range(1, size):
            for j in range(1, size):
                share = (pairs[direction, i, j] + pairs[direction, j, i]) * unit
                if share:
                    cells[direction, filled] = share
                    levels[direction, i] += share
                    sums[direction, i + j] += share
                    differences[direction, abs(i - j)] += share
                    filled += 1
        most = max(most, filled)
    return cells[:, :most], levels, sums, differences
