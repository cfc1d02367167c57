"""A grey picture that remembers where its pixels lie on the source image.

Coordinates are (x, y) with 0, 0 at the top-left corner of the first pixel, as in DICOM's SCOORD.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]
Mask = NDArray[np.bool_]
Affine = NDArray[np.float64]  # 3 x 3


class Box(NamedTuple):
    """Columns `left` to `right` and rows `top` to `bottom`, the ends excluded."""

    left: int
    top: int
    right: int
    bottom: int

    @classmethod
    def around(cls, mask: Mask) -> Self:
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        return cls(left, top, left + width, top + height)

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, share: float) -> "Box":
        x, y = round(self.width * share), round(self.height * share)
        return Box(self.left - x, self.top - y, self.right + x, self.bottom + y)

    def within(self, shape: tuple[int, ...]) -> "Box":
        rows, columns = shape
        return Box(
            max(self.left, 0), max(self.top, 0), min(self.right, columns), min(self.bottom, rows)
        )


def scaling(x: float, y: float) -> Affine:
    return np.diag([x, y, 1.0])


def shift(x: float, y: float) -> Affine:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=np.float64)


def reduced(stored: NDArray[Any], factor: int) -> Pixels:
    """Averaging whole blocks of the stored integers is many times faster than any other way."""
    if stored.dtype not in (np.uint8, np.uint16, np.int16):
        stored = stored.astype(np.float32)
    rows, columns = stored.shape[0] // factor, stored.shape[1] // factor
    blocks = stored[: rows * factor, : columns * factor]
    return np.asarray(cv2.resize(blocks, (columns, rows), interpolation=cv2.INTER_AREA), np.float32)


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Pixels
    to_source: Affine = field(default_factory=lambda: np.eye(3))

    @property
    def pixel_size(self) -> tuple[float, float]:
        """Width and height of one pixel, in source pixels."""
        width, height = np.linalg.norm(self.to_source[:2, :2], axis=0)
        return float(width), float(height)

    def showing(self, pixels: Pixels) -> "Picture":
        """Other pixels, of any size, that cover the same part of the source."""
        y, x = np.divide(self.pixels.shape, pixels.shape)
        return Picture(pixels, self.to_source @ scaling(x, y))

    def cropped(self, box: Box) -> "Picture":
        box = box.within(self.pixels.shape)
        return Picture(self.pixels[box.slices], self.to_source @ shift(box.left, box.top))

    def resized(self, size: int) -> "Picture":
        """Squeezed or stretched to a square."""
        shrinks = min(self.pixels.shape) >= size
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        pixels = cv2.resize(self.pixels, (size, size), interpolation=method)
        return self.showing(np.asarray(pixels, np.float32))

    def turned(self, quarter_turns: int) -> "Picture":
        """Turned anticlockwise."""
        pixels, to_source = self.pixels, self.to_source
        for _ in range(quarter_turns % 4):
            to_source = to_source @ np.array([[0, -1, pixels.shape[1]], [1, 0, 0], [0, 0, 1]])
            pixels = np.rot90(pixels)
        return Picture(np.ascontiguousarray(pixels), to_source)

    def resampled(
        self, to_source: Affine, size: tuple[int, int], outside: float | None = None
    ) -> "Picture":
        """On another grid of this width and height. By default the edge pixels go on outside."""
        # OpenCV counts from the centre of the first pixel.
        matrix = shift(-0.5, -0.5) @ np.linalg.solve(to_source, self.to_source) @ shift(0.5, 0.5)
        border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
        pixels = cv2.warpAffine(
            self.pixels, matrix[:2], size, borderMode=border, borderValue=(outside or 0,)
        )
        return Picture(np.asarray(pixels, np.float32), to_source)

    def inverted(self) -> "Picture":
        return Picture(1 - self.pixels, self.to_source)

    def source_point(self, x: float, y: float) -> tuple[float, float]:
        column, row, _ = self.to_source @ (x, y, 1)
        return float(column), float(row)

    def source_box(self, box: Box) -> Box:
        corners = [self.source_point(x, y) for x in box[::2] for y in box[1::2]]
        left, top, right, bottom = (
            np.rint(np.sort(corners, axis=0)[::3]).astype(int).ravel().tolist()
        )
        return Box(left, top, right, bottom)

    def source_mask(self, shape: tuple[int, int]) -> Mask:
        """Where the pixels, interpolated onto the source's grid, are above zero."""
        mask = np.zeros(shape, dtype=np.bool_)
        inside = self.pixels > 0
        if not inside.any():
            return mask
        near = Box.around(inside)
        near = Box(near.left - 1, near.top - 1, near.right + 1, near.bottom + 1)
        box = self.source_box(near.within(inside.shape)).within(shape)
        if box.width > 0 and box.height > 0:
            warped = self.resampled(shift(box.left, box.top), (box.width, box.height))
            np.greater(warped.pixels, 0, out=mask[box.slices])
        return mask
