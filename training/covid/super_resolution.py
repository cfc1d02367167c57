"""The paper's enlargement of small pictures: an ESRGAN, scaled down to what a CPU can train."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, l1_loss, leaky_relu, softplus

from dicom_node.imaging.picture import Picture
from training.covid.adversarial import Game
from training.data.cases import Case
from training.encoders import mobile_encoder
from training.loop import Run, fit, pictures_to_device

_PATCH = 100  # made from one of 50
_WIDTH, _GROWTH = 16, 8
_BATCH = 8


class _ResidualDense(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.grow = nn.ModuleList(
            nn.Conv2d(_WIDTH + layer * _GROWTH, _GROWTH, 3, padding=1) for layer in range(3)
        )
        self.fuse = nn.Conv2d(_WIDTH + 3 * _GROWTH, _WIDTH, 1)

    def forward(self, maps: Tensor) -> Tensor:
        known = maps
        for layer in self.grow:
            known = torch.cat([known, leaky_relu(layer(known), 0.2)], dim=1)
        return torch.add(maps, self.fuse(known), alpha=0.2)


class _Enlarger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.detail = nn.Sequential(
            nn.Conv2d(1, _WIDTH, 3, padding=1),
            *(_ResidualDense() for _ in range(3)),
            nn.Conv2d(_WIDTH, 4, 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, small: Tensor) -> Tensor:
        smooth = interpolate(small, scale_factor=2, mode="bicubic")
        return torch.add(smooth, self.detail(4 * (small - 0.5)), alpha=0.05)


class _Esrgan(Game):
    def __init__(self, large: Sequence[Case], pretrained: bool) -> None:
        super().__init__(_Enlarger(), _PATCH)
        self.large, self.perceiver = large, mobile_encoder(pretrained)[0].requires_grad_(False)

    def forward(self, rng: Generator, progress: float) -> Tensor:
        patches = []
        for number in rng.choice(len(self.large), _BATCH):
            pixels = self.large[number].picture().pixels
            top, left = rng.integers(np.subtract(pixels.shape, _PATCH))
            patches.append(pixels[top : top + _PATCH, left : left + _PATCH])
        real = pictures_to_device(patches)
        fake = self.generator(avg_pool2d(real, 2))
        seen, expected = (self.perceiver.eval()(4 * (x - 0.5))[1] for x in (fake, real))
        with self.critic_held():
            deceiving = self._relativistic(fake, real)
        likeness = l1_loss(fake, real) + 0.01 * l1_loss(seen, expected)
        return likeness + 5e-4 * (deceiving + self._relativistic(real, fake.detach()))

    def _relativistic(self, better: Tensor, worse: Tensor) -> Tensor:
        high, low = self.critic(better), self.critic(worse)
        return (softplus(low.mean() - high) + softplus(low - high.mean())).mean()


def enlarger(large: Sequence[Case], run: Run) -> Callable[[Picture], Picture]:
    """Trained on the `large` pictures, it doubles the size of others."""
    torch.manual_seed(run.seed)
    game = _Esrgan(large, run.pretrained)
    fit(game, replace(run, learning_rate=1e-3), f"ESRGAN on {len(large)}")

    def enlarge(picture: Picture) -> Picture:
        # Whole, not patch by patch: the network is convolutional, and so there are no seams.
        with torch.no_grad():
            pixels = game.generator(pictures_to_device([picture.pixels]))[0, 0].clamp(0, 1)
        return picture.showing(pixels.cpu().numpy())

    return enlarge
