"""Chest phantoms whose indices are known exactly, for evaluation and tests alone."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Phantom:
    """Lengths in mm. The funnel is deepest two thirds of the way down."""

    half_width: float = 130
    half_depth: float = 85
    funnel: float = 0
    funnel_width: float = 38
    side: float = 0  # of the funnel's centre, from the sternum
    turn: float = 0  # degrees
    slices: int = 36
    size: int = 256
    noise: float = 12

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Phantom":
        width = rng.uniform(90, 150)
        depth = width * rng.uniform(0.5, 0.7)
        funnel = depth * max(rng.uniform(-0.2, 0.65), 0)
        shape = width * rng.uniform(0.2, 0.33), width * rng.uniform(-0.1, 0.1)
        return cls(width, depth, funnel, *shape, turn=rng.uniform(-20, 20))

    @property
    def pixel_mm(self) -> float:
        return 3 * self.half_width / self.size

    @property
    def slice_mm(self) -> float:
        return 1.7 * self.half_width / self.slices

    @property
    def indices(self) -> tuple[float, float]:
        """The Haller index and the correction index."""
        x = np.linspace(-0.99, 0.99, 2001) * self.half_width
        room = self._spine_front - self._wall(x, 1)
        a, b = room[abs(x) <= self._sternum].min(), room.max()
        return 2 * self.half_width / a, (b - a) / b

    def hounsfield(self) -> NDArray[np.float32]:
        """Head first and front up."""
        steps = (np.arange(2 * self.size) + 0.5 - self.size) * self.pixel_mm / 2
        cos, sin = np.cos(np.radians(self.turn)), np.sin(np.radians(self.turn))
        x, y = cos * steps + sin * steps[:, None], cos * steps[:, None] - sin * steps
        rng, levels = np.random.default_rng(0), np.arange(self.slices) / self.slices
        images = [
            cv2.resize(self._slice(x, y, level), (self.size,) * 2, interpolation=cv2.INTER_AREA)
            for level in levels
        ]
        return np.asarray(images + rng.normal(0, self.noise, np.shape(images)), np.float32)

    @property
    def _sternum(self) -> float:
        return 0.1 * self.half_width

    @property
    def _spine_front(self) -> float:
        return self.half_depth - 0.33 * self.half_width

    def _dent(self, x: Values, strength: float) -> Values:
        return strength * self.funnel * np.exp(-(((x - self.side) / self.funnel_width) ** 2) / 2)

    def _outline(self, x: Values, grown: float = 0) -> Values:
        share = np.minimum(abs(x) / (self.half_width + grown), 1)
        return np.asarray((self.half_depth + grown) * (1 - share**2.4) ** (1 / 2.4))

    def _wall(self, x: Values, strength: float) -> Values:
        return self._dent(x, strength) - self._outline(x)

    def _slice(self, x: Values, y: Values, level: float) -> Values:
        strength = float(np.exp(-(((level - 2 / 3) / 0.16) ** 2) / 2))
        unit, dent = self.half_width / 130, self._dent(x, strength)

        def within(grown: float) -> NDArray[np.bool_]:
            outline = self._outline(x, grown * unit)
            return (y > dent - outline) & (y < outline) & (outline > 0)

        def near(across: float, down: float, radius: float) -> NDArray[np.bool_]:
            return np.asarray(np.hypot(x - across * unit, y - down) < radius * unit)

        cavity, bone, spine = within(0), within(9), self._spine_front + 17 * unit
        layers = (
            (near(0, spine, 17), 400),
            (near(0, spine + 26 * unit, 7), 25),
            (near(0, spine + 26 * unit, 14), 550),
            (cavity & (abs(x) < 20 * unit) & (y > spine), 40),
            (cavity & near(25, dent.max() / 3 - 0.45 * self.half_depth, 48), 45),
            (cavity & (abs(x) < 9 * unit), -40),
            (cavity, -850),
            (bone & (y < 0) & (abs(x) <= self._sternum) & (level < 0.85), 380),
            (
                bone & (abs(x) > 45 * unit) & (np.sin(np.arctan2(y, abs(x)) * 9 + 30 * level) > 0),
                600,
            ),
            (within(16), 45),
            (within(24), -100),
        )
        return np.select([mask for mask, _ in layers], [value for _, value in layers], -1000.0)
