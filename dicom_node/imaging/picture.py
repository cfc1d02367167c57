"""A grey picture that remembers where its pixels lie on the source image.

Coordinates are (x, y) with 0, 0 at the top-left corner of the first pixel, as in DICOM's SCOORD.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float32]
Mask = NDArray[np.bool_]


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


def scaling(x: float, y: float) -> NDArray[np.float64]:
    return np.diag([x, y, 1.0])


def _shift(x: float, y: float) -> NDArray[np.float64]:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], dtype=np.float64)


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Pixels
    to_source: NDArray[np.float64] = field(default_factory=lambda: np.eye(3))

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
        return Picture(self.pixels[box.slices], self.to_source @ _shift(box.left, box.top))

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

    def inverted(self) -> "Picture":
        return Picture(1 - self.pixels, self.to_source)

    def source_point(self, x: float, y: float) -> tuple[float, float]:
        column, row, _ = self.to_source @ (x, y, 1)
        return float(column), float(row)

    def source_box(self, box: Box) -> Box:
        corners = [self.source_point(box.left, box.top), self.source_point(box.right, box.bottom)]
        left, top, right, bottom = np.rint(np.sort(corners, axis=0)).astype(int).ravel().tolist()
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
        # OpenCV counts from the centre of the first pixel.
        centres = _shift(-0.5 - box.left, -0.5 - box.top) @ self.to_source @ _shift(0.5, 0.5)
        size = box.width, box.height
        warped = cv2.warpAffine(self.pixels, centres[:2], size, borderMode=cv2.BORDER_REPLICATE)
        np.greater(warped, 0, out=mask[box.slices])
        return mask
