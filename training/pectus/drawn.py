"""Drawn slices. Their outlines are exact, which keeps the network honest about edges."""

import cv2
import numpy as np
from numpy.random import Generator

from dicom_node.analyses.pectus.frame import Frame
from dicom_node.imaging.ct.slices import AIR
from dicom_node.imaging.picture import Mask
from training.pectus.chests import GRID, Section

_Y, _X = np.mgrid[:GRID, :GRID].astype(np.float32) - GRID // 2


def _oval(x: float, y: float, across: float, down: float, square: bool = False) -> Mask:
    u, v = np.square((_X - x) / np.float32(across)), np.square((_Y - y) / np.float32(down))
    return np.asarray(u * np.sqrt(u) + v * np.sqrt(v) < 1 if square else u + v < 1)


def drawn_section(rng: Generator) -> Section:
    uniform = rng.uniform
    across, wall, square = uniform(70, 100), uniform(9, 22), rng.random() < 0.4
    down, radius = across * uniform(0.52, 0.8), across * uniform(0.1, 0.16)
    cavity = _oval(0, 0, across, down, square)
    body = _oval(0, 0, across + wall, down + wall, square)
    hu = np.full((GRID, GRID), AIR, np.float32)
    hu[body] = uniform(20, 60)
    if rng.random() < 0.5:
        hu[body & ~_oval(0, 0, across + wall * 0.7, down + wall * 0.7, square)] = -100
    bone, spine_y = uniform(250, 1000), down - radius * uniform(0.2, 2.2)
    if rng.random() < 0.7:
        ring = _oval(0, 0, across + 5, down + 5, square) & (abs(_X) > uniform(15, 50))
        hu[ring & (np.cos(np.arctan2(_Y, _X) * rng.integers(8, 16)) > uniform(-1.3, 0.7))] = bone

    half, thickness = uniform(6, 14), uniform(4, 9)
    sternum = _oval(
        0, -down - thickness / 2 + uniform(0, 1.5), half, thickness / 2, rng.random() < 0.5
    )
    if rng.random() < 0.5:
        sternum = (abs(_X) < half) & _oval(0, -thickness, across, down, square) & ~cavity
    cavity &= ~sternum
    hu[cavity] = uniform(-950, -700)
    if rng.random() < 0.6:
        hu[cavity & (abs(_X) < uniform(3, 22))] = uniform(-80, 50)
    if rng.random() < 0.75:
        heart = _oval(uniform(0, 25), -down * uniform(0.1, 0.6), uniform(25, 48), down * 0.5)
        hu[cavity & heart] = uniform(30, 50) if rng.random() < 0.7 else uniform(100, 350)
    if rng.random() < 0.7:
        hu[body & (abs(_X) < radius * uniform(1, 1.5)) & (spine_y < _Y)] = 40
    vertebra = _oval(0, spine_y, radius * uniform(1, 1.25), radius)
    if rng.random() < 0.5:
        hu[_oval(0, spine_y + radius + 5, 9, 9) & body] = bone
        hu[_oval(0, spine_y + radius + 4, 5, 5)] = 20
    hu[vertebra], hu[sternum] = (
        bone * uniform(0.6, 1),
        bone if rng.random() < 0.75 else uniform(40, 130),
    )

    block = (abs(_X) < half - 1) & np.roll(cavity, -7, axis=0) & ~cavity & (_Y < 0)
    masks = np.stack([cavity, vertebra, block], -1).view(np.uint8) * np.uint8(255)
    smooth = np.asarray(cv2.GaussianBlur(hu, (3, 3), uniform(0.3, 0.7)), np.float32)
    return Section(smooth, masks, Frame(GRID / 2, GRID / 2, GRID).around(cavity))
