"""Random training views of a slice: other builds, other scanners, and funnels of every kind."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from dicom_node.imaging.ct.slices import AIR
from dicom_node.imaging.picture import Pixels
from training.appearance import smooth_noise
from training.pectus.chests import Section
from training.pectus.funnel import pressed


def draw(section: Section, size: int, turn: float, rng: Generator) -> tuple[Pixels, Pixels]:
    """Hounsfield units, and a mask from 0 to 1 for each structure.

    Every view is warped in the same ways, so that the warp's traces say nothing of its class.
    """
    frame = section.frame
    shift_x, shift_y = rng.normal(0, 0.015 * frame.side, 2)
    side = frame.side * float(np.exp(rng.normal(0, 0.05)))
    frame = replace(frame, x=frame.x + shift_x, y=frame.y + shift_y, side=side).turned(turn)
    steps = np.arange(size, dtype=np.float32) + 0.5
    (xu, xv, x0), (yu, yv, y0), _ = frame.to_patient(size).astype(np.float32)
    x = xu * steps + xv * steps[:, None] + (x0 - 0.5)
    y = yu * steps + yv * steps[:, None] + (y0 - 0.5)
    y = (y - frame.y) * np.float32(0.95 + 0.45 * rng.random() ** 1.5) + np.float32(
        frame.y
    )  # flatter chests
    x, y = (each + smooth_noise(rng, 4, size) * np.float32(rng.uniform(0, 1.5)) for each in (x, y))
    x, y = x.astype(np.float32), y.astype(np.float32)
    if section.outlined:
        share = rng.uniform(-0.06, 0.08) if rng.random() < 0.3 else 0.72 * rng.random() ** 1.7
        x, y = pressed(section, x, y, float(share), rng)
    hu = np.asarray(cv2.remap(section.hu, x, y, cv2.INTER_LINEAR, borderValue=(AIR,)), np.float32)
    planes = cv2.remap(section.masks, x, y, cv2.INTER_LINEAR).transpose(2, 0, 1)
    masks: Pixels = np.divide(planes, 255, dtype=np.float32)
    if section.outlined:
        hu = _younger(hu, masks, rng)
    return _scanned(hu, rng), masks


def _younger(hu: Pixels, masks: Pixels, rng: Generator) -> Pixels:
    """Funnel chests are mostly slim teenagers'. The real chests here are mostly old."""
    size, cavity = len(hu), masks[0] > 0.5
    outside = cv2.distanceTransform((~cavity).view(np.uint8), cv2.DIST_L2, 3)
    front = (np.arange(size) < size * rng.uniform(0.45, 0.55))[:, None]
    if rng.random() < 0.35:  # no fat behind the wall to show where it ends
        hu = np.where((outside < 2) & (hu > -160) & (hu < 30), 30 + 0.25 * (hu - 30), hu)
    if rng.random() < 0.35:  # cartilage that has not calcified, and a xiphoid without bone
        faded = np.where(hu > 60, 60 + (hu - 60) * np.float32(rng.uniform(0, 0.3)), hu)
        middle = abs(np.arange(size) - size / 2) < size * rng.uniform(0.12, 0.25)
        hu = np.where(front & middle & ~cavity, faded, hu)
    if rng.random() < 0.3:  # a thin wall
        thickness = size * rng.uniform(0.035, 0.06) + np.linspace(-8, 12, size)[:, None].clip(0)
        hu = hu + (AIR - hu) * np.clip(outside - thickness, 0, 1)
    if rng.random() < 0.15:  # consolidation
        patch = np.clip(3 * smooth_noise(rng, 4, size) - 1.5, 0, 1) * masks[0]
        hu = hu + np.maximum(20 - hu, 0) * patch
    return np.asarray(hu, np.float32)


def _scanned(hu: Pixels, rng: Generator) -> Pixels:
    size = len(hu)
    blurred = cv2.GaussianBlur(hu, (3, 3), 0.9)
    hu = hu + (hu - blurred) * np.float32(rng.uniform(-0.7, 1.2))
    hu = hu + rng.standard_normal(hu.shape, np.float32) * np.float32(30 * rng.random() ** 2)
    if rng.random() < 0.2:
        field = np.zeros(hu.shape, np.uint8)
        cv2.circle(field, (size // 2, size // 2), int(size * rng.uniform(0.41, 0.55)), (1,), -1)
        hu = np.where(field, hu, AIR)
    return np.asarray(hu, np.float32)


def pick(sections: Sequence[Section], rng: Generator) -> Section:
    return sections[int(rng.integers(len(sections)))]
