"""Generated COVID-19 pictures: the paper's DCGAN, on lungs-only regions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import softplus

from dicom_node.imaging.picture import Pixels
from training.covid.adversarial import Game
from training.covid.chests import SIZE
from training.loop import DEVICE, Run, fit, pictures_to_device

_LATENT = 256
_BATCH = 16


class _Dcgan(Game):
    def __init__(self, regions: Sequence[Pixels]) -> None:
        side = SIZE // 16
        layers = nn.Sequential(nn.Linear(_LATENT, 96 * side**2), nn.Unflatten(1, (96, side, side)))
        for inputs, outputs in pairwise((96, 48, 24, 12, 1)):
            layers.extend(nn.Sequential(nn.BatchNorm2d(inputs, momentum=0.2), nn.ReLU()))
            layers.append(nn.ConvTranspose2d(inputs, outputs, 4, 2, 1))
        super().__init__(layers.append(nn.Sigmoid()), SIZE)
        self.regions = regions

    def forward(self, rng: Generator, progress: float) -> Tensor:
        real = pictures_to_device([self.regions[i] for i in rng.choice(len(self.regions), _BATCH)])
        fake = self.generator(torch.randn(_BATCH, _LATENT, device=DEVICE))
        with self.critic_held():
            deceiving = softplus(-self.critic(fake))
        telling = softplus(-self.critic(real)) + softplus(self.critic(fake.detach()))
        return (deceiving + telling).mean()


def generate(regions: Sequence[Pixels], count: int, run: Run) -> list[Pixels]:
    torch.manual_seed(run.seed)
    game = _Dcgan(regions)
    fit(game, replace(run, learning_rate=4e-4), f"DCGAN on {len(regions)}")
    torch.manual_seed(run.seed)
    with torch.no_grad():
        latents = torch.randn(count, _LATENT, device=DEVICE).split(64)
        return list(torch.cat([game.generator.eval()(z) for z in latents])[:, 0].cpu().numpy())
