"""Outlines on chests that have no funnel, traced by rules. They are the networks' only labels.

The rules lean on what holds for a normal chest alone: its inner wall is nearly convex, and
changes little from slice to slice. The node never uses them.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from dicom_node.imaging.picture import Box, Mask, Pixels

MM = 1.5  # a pixel of the slices that are traced
_RAYS, _REACH = 180, 140
_ANGLES = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False) + np.pi / 2  # from the spine, round

Path = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Tracing:
    """Masks from 0 to 1. The sternum goes on to where the xiphoid would be, bone or not."""

    cavity: Pixels
    vertebra: Pixels
    sternum: Mask


def trace(hu: Pixels, slice_mm: float) -> Tracing:
    """`hu` is head first and front up."""
    bodies = np.array([_body(image) for image in hu])
    air = (hu < -500) & bodies
    start = int(np.argmax([_hull(image).sum() for image in air]))
    lungs = Box.around(air[start])
    cavity = _cavities(hu, air, bodies, start)
    return Tracing(cavity, _vertebrae(hu, lungs), _sternum(hu, cavity > 0.5, lungs, slice_mm))


def best_path(scores: np.ndarray, stiffness: float) -> Path:
    """A column for each row: the highest total score, less `stiffness` times squared steps."""
    columns = np.arange(scores.shape[1])
    cost = stiffness * np.subtract.outer(columns, columns) ** 2
    totals = [scores[0]]
    for row in scores[1:]:
        totals.append(row + (totals[-1] - cost).max(axis=1))
    path = [int(totals[-1].argmax())]
    for total in reversed(totals[:-1]):
        path.append(int((total - cost[path[-1]]).argmax()))
    return np.array(path[::-1])


def _steepest(profiles: Pixels, near: Path) -> NDArray[np.float64]:
    """Where each profile rises most, close to `near`. Clipped values would misplace that edge."""
    steps = near[:, None] + np.arange(-2, 2)
    rises = np.take_along_axis(np.diff(profiles), steps.clip(0), axis=1).clip(1) ** 2
    return np.asarray((rises * (steps + 0.5)).sum(axis=1) / rises.sum(axis=1))


def _disc(radius: int) -> Pixels:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2), "f")


def _body(image: Pixels) -> Mask:
    solid = ndimage.binary_fill_holes(ndimage.binary_opening(image > -400, iterations=2))
    parts, _ = ndimage.label(solid)
    return np.asarray(solid & (parts == np.bincount(parts[solid], minlength=2).argmax()))


def _hull(mask: Mask) -> Mask:
    hull = np.zeros(mask.shape, np.uint8)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), (1,))
    return hull.view(np.bool_)


def _cavities(hu: Pixels, air: Mask, bodies: Mask, start: int) -> Pixels:
    """The inner wall along rays: outwards it gets denser, with all air inside and no rib."""
    centre = np.argwhere(_hull(air[start])).mean(axis=0)[::-1]
    rays = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
    x, y = (centre + rays * np.arange(_REACH)[:, None, None]).astype(np.float32).T.copy()

    def polar(image: np.ndarray) -> Pixels:
        return np.asarray(cv2.remap(image.astype("f"), x, y, cv2.INTER_LINEAR), "f")

    walls: dict[int, NDArray[np.float64]] = {}
    for z in (*range(start, len(hu)), *range(start - 1, -1, -1)):
        thin = cv2.morphologyEx(hu[z].clip(40, 300), cv2.MORPH_TOPHAT, _disc(6).astype(np.uint8))
        density = polar(hu[z].clip(-150, 160)) / 200 - polar(air[z])
        edge = ndimage.correlate1d(density, np.array([-1, -2, -3, 0, 2, 2, 2]) / 6, axis=1)
        hull, outside = polar(_hull(air[z])), 1 - polar(bodies[z])
        missed = polar(air[z])[:, ::-1].cumsum(axis=1)[:, ::-1]
        cut = hull[:, ::-1].cumsum(axis=1)[:, ::-1]
        passed = (polar(thin) / 260 * (1 - hull)).cumsum(axis=1)
        scores = edge - 0.4 * missed - 0.04 * cut - 0.3 * passed - 3 * np.roll(outside, -5, axis=1)
        expected = walls.get(z - 1 if z > start else z + 1, hull.sum(axis=1))
        expected = ndimage.gaussian_filter1d(expected, 2, mode="wrap")
        offsets = np.arange(-24, 17)
        radii = np.clip(np.rint(expected[:, None] + offsets).astype(int), 0, _REACH - 6)
        # Downwards the sides and back go on outwards until they meet a rib, whatever the lungs do.
        outwards = 0.05 * (abs(rays[:, 1:] - 0.15) < 0.7) * (z >= start)
        near = np.take_along_axis(scores, radii, axis=1) - 0.02 * abs(offsets) + outwards * offsets
        found = radii[np.arange(_RAYS), best_path(near, 0.25)]
        exact = _steepest(polar(hu[z].clip(max=700)), found)
        walls[z] = ndimage.gaussian_filter1d(exact, 1, mode="wrap")

    y, x = np.indices(hu.shape[1:]) - centre[::-1, None, None]
    cavity = np.zeros(hu.shape, np.float32)
    for z, wall in walls.items():
        radius = np.interp(np.arctan2(y, x), _ANGLES, wall, period=2 * np.pi)
        cavity[z] = np.clip(radius - np.hypot(x, y) + 0.5, 0, 1)
        # The spine is taken in: only the front and the sides are ever measured.
        cavity[z][_hull((cavity[z] == 1) & (y > 0.3 * np.hypot(x, y)))] = 1
    return cavity


def _vertebrae(hu: Pixels, lungs: Box) -> Pixels:
    """Find the spinal canal, a soft disc in a ring of bone. The body lies in front of it."""
    metal = ndimage.maximum_filter(hu, (1, 7, 7)) > 1500  # its streaks can draw a ring too
    bone = np.where(metal, 100, hu.clip(30, 250)).astype(np.float32) / np.float32(220)
    kernel = np.zeros((61, 61), np.float32)
    cv2.circle(kernel, (30, 30), 9, (1 / 200,), cv2.FILLED)
    cv2.circle(kernel, (30, 30), 4, (-1.5 / 50,), cv2.FILLED)
    cv2.circle(kernel, (30, 15), 8, (1 / 200,), cv2.FILLED)
    middle = (lungs.left + lungs.right) // 2
    top, left = lungs.bottom - 50, middle - 20
    canal = np.array([cv2.filter2D(b, -1, kernel)[top : top + 55, left : left + 41] for b in bone])
    xs = best_path(canal.max(axis=1), 0.03)
    ys = top + best_path(canal[np.arange(len(hu)), :, xs], 0.015)
    xs += left

    # From the canal forwards, and negated, so that the body's front is a rise.
    strips = [image[y::-1, x - 3 : x + 4][:40] for image, x, y in zip(hu, xs, ys, strict=True)]
    clipped, whole = (
        -np.clip(strips, *limits).mean(axis=2) for limits in ((-60, 220), (-200, 700))
    )
    ahead = np.arange(13, 36)
    edges = (clipped[:, ahead + 1] + clipped[:, ahead + 2]) / 2 - clipped[:, ahead - 1]
    depths = _steepest(whole, ahead[best_path(edges / 280, 0.04)])[:, None, None]
    radii, (rows, columns) = (depths - 4) / 2, np.indices(hu.shape[1:])
    across, down = columns - xs[:, None, None], rows - (ys[:, None, None] - depths + radii)
    return np.asarray(np.clip(radii - np.hypot(0.92 * across, down) + 0.5, 0, 1), np.float32)


def _sternum(hu: Pixels, cavity: Mask, lungs: Box, slice_mm: float) -> Mask:
    """A block just in front of the wall, down to a little below the last bone in the midline."""
    columns = np.arange(-28, 29) + (lungs.left + lungs.right) // 2
    fronts = cavity[:, :, columns].argmax(axis=1)
    depth = np.arange(1, 9)[:, None, None]
    wall = hu[np.arange(len(hu))[:, None], fronts - depth, columns].clip(0, 300)
    bone = ndimage.uniform_filter1d(np.maximum(wall - 60, 0).mean(axis=0), 15, axis=1)
    path = best_path(bone / 150 - 0.001 * (columns - columns.mean()) ** 2, 0.08)
    peaks = ndimage.uniform_filter1d(wall.max(axis=0), 5, axis=1)
    dense = peaks[np.arange(len(hu)), path] > 150
    parts, _ = ndimage.label(ndimage.binary_closing(np.pad(dense, 2), iterations=2)[2:-2])
    longest = np.flatnonzero(parts == np.bincount(parts[parts > 0]).argmax())
    masks = np.zeros_like(cavity)
    for z in range(longest[0], min(longest[-1] + 1 + round(15 / slice_mm), len(hu))):
        offsets = np.arange(-9, 10)
        across = np.clip(path[min(z, longest[-1])] + offsets, 0, len(columns) - 1)
        half = np.clip(np.count_nonzero(peaks[z, across] > 200) // 2 - 1, 4, 8)
        across = across[abs(offsets) <= half]
        masks[z, fronts[z, across] - depth[:7, 0], columns[across]] = True
    return masks
