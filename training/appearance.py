"""Random changes of appearance: other detectors, processing, compression and hardware in view."""

import cv2
import numpy as np
from numpy.random import Generator

from dicom_node.imaging.contrast import clahe, stretch
from dicom_node.imaging.picture import Pixels


def smooth_noise(rng: Generator, cells: int, size: int) -> Pixels:
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC), np.float32)


def vary(pixels: Pixels, rng: Generator) -> Pixels:
    """Takes and gives a square picture."""
    pixels = stretch(pixels) ** np.float32(np.exp(rng.uniform(-0.6, 0.6)))
    for chance, change in (
        (0.25, _hardware),
        (0.4, _uneven_exposure),
        (0.45, _edge_enhancement),
        (0.1, lambda pixels, _: clahe(pixels)),
        (0.15, _low_resolution),
        (0.3, _noise),
        (0.25, _narrow_window),
        (0.15, _jpeg),
    ):
        if rng.random() < chance:
            pixels = change(pixels, rng)
    return pixels


def _hardware(pixels: Pixels, rng: Generator) -> Pixels:
    """Leads, tubes, pacemakers and lettering."""
    size = len(pixels)
    layer = np.zeros((size, size), np.uint8)
    along = np.linspace(0, 1, 24)[:, None]
    for _ in range(rng.integers(1, 5)):
        start, bend, end = rng.uniform(0, size, (3, 2))
        curve = (1 - along) ** 2 * start + 2 * along * (1 - along) * bend + along**2 * end
        cv2.polylines(layer, [curve.astype(np.int32)], False, (255,), 1, cv2.LINE_AA)
    x, y, u, v = rng.integers(0, size, 4).tolist()
    if rng.random() < 0.4:
        cv2.circle(layer, (x, y), int(rng.integers(2, size // 14)), (255,), cv2.FILLED)
    if rng.random() < 0.4:
        text = "".join(rng.choice(list("ABELRSTU0123"), rng.integers(1, 7)))
        cv2.putText(layer, text, (u, v), cv2.FONT_HERSHEY_SIMPLEX, size / 600, (255,))
    return pixels + layer * np.float32(rng.uniform(0.1, 0.5) / 255)


def _uneven_exposure(pixels: Pixels, rng: Generator) -> Pixels:
    return pixels + smooth_noise(rng, 3, len(pixels)) * np.float32(rng.uniform(0, 0.1))


def _edge_enhancement(pixels: Pixels, rng: Generator) -> Pixels:
    """Unsharp masking at any scale, as every vendor's processing does in its own way."""
    reach = 2 * int(np.exp(rng.uniform(0, 3.3))) + 1
    blurred = cv2.blur(cv2.blur(pixels, (reach, reach)), (reach, reach))
    return np.asarray(pixels + (pixels - blurred) * rng.uniform(0, 2), np.float32)


def _low_resolution(pixels: Pixels, rng: Generator) -> Pixels:
    return np.asarray(cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.2)), np.float32)


def _noise(pixels: Pixels, rng: Generator) -> Pixels:
    return pixels + rng.standard_normal(pixels.shape, np.float32) * np.float32(
        rng.uniform(0, 0.025)
    )


def _narrow_window(pixels: Pixels, rng: Generator) -> Pixels:
    low, high = np.quantile(pixels[::8, ::8], [rng.uniform(0, 0.15), rng.uniform(0.7, 1)])
    return np.clip(pixels, float(low), float(high))


def _jpeg(pixels: Pixels, rng: Generator) -> Pixels:
    grey = (stretch(pixels) * 255).astype(np.uint8)
    _, data = cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])
    return np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE), np.float32) / np.float32(255)
