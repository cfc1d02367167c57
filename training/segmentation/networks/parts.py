"""What the segmentation networks share."""

import torch
from torch import Tensor, nn


class Branch(nn.Module):
    """An encoder that gives feature maps, finest first, and a decoder that turns them to logits."""

    def __init__(self, encoder: nn.Module, decoder: nn.Module) -> None:
        super().__init__()
        self.encoder, self.decoder = encoder, decoder

    def encode(self, pictures: Tensor) -> list[Tensor]:
        return list(self.encoder((pictures - 0.5) * 4))

    def forward(self, pictures: Tensor) -> Tensor:
        logits: Tensor = self.decoder(self.encode(pictures))
        return logits


class Segmenter(nn.Module):
    """Heart and lung logits, from one branch for both or a branch for each.

    The two are independent, not a softmax, so the masks may overlap.
    """

    def __init__(self, *branches: Branch) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.cat([branch(pictures) for branch in self.branches], dim=1)


def convolution(inputs: int, outputs: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        activation(inplace=True),
    )
