"""What the two generative networks share."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import nn

from training.loop import Objective


class Game(Objective):
    """Both players take their step at once, on the sum of two losses that do not mix."""

    def __init__(self, generator: nn.Module, side: int) -> None:
        super().__init__()
        self.generator, self.critic = generator, nn.Sequential()
        for inputs, outputs in pairwise((1, 16, 32, 64, 128)):
            self.critic.extend(
                nn.Sequential(nn.Conv2d(inputs, outputs, 4, 2, 1), nn.LeakyReLU(0.2))
            )
        self.critic.extend(nn.Sequential(nn.Flatten(), nn.Linear(128 * (side // 16) ** 2, 1)))

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), betas=(0.5, 0.999))

    @contextmanager
    def critic_held(self) -> Iterator[None]:
        """For the generator's loss, which must teach the critic nothing."""
        self.critic.requires_grad_(False)
        # Autocast keeps one cast copy of each weight, which remembers whether it had a gradient.
        torch.clear_autocast_cache()
        yield
        self.critic.requires_grad_(True)
        torch.clear_autocast_cache()
