"""Separate heart and lung encoder-decoders with convolutional block attention (CBAM)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from training.segmentation.networks.parts import Branch, Segmenter, convolution

_WIDTHS = [8, 16, 32, 64, 96]


class Attention(nn.Module):
    """Weighs the channels, then the positions, each by their mean and their maximum."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(channels // 8, 4)
        self.channel = nn.Sequential(
            nn.Conv2d(channels, hidden, 1), nn.ReLU(), nn.Conv2d(hidden, channels, 1)
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, maps: Tensor) -> Tensor:
        mean, peak = maps.mean((2, 3), keepdim=True), maps.amax((2, 3), keepdim=True)
        maps = maps * (self.channel(mean) + self.channel(peak)).sigmoid()
        summary = torch.cat([maps.mean(1, keepdim=True), maps.amax(1, keepdim=True)], dim=1)
        return torch.mul(maps, self.spatial(summary).sigmoid())


class AttentionEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            *(
                nn.Sequential(convolution(inputs, width), nn.MaxPool2d(2), Attention(width))
                for inputs, width in pairwise([1, *_WIDTHS])
            )
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        return [self.stages(pictures)]


class AttentionDecoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.Sequential(
            *(
                nn.Sequential(
                    convolution(inputs, width),
                    Attention(width),
                    nn.Upsample(scale_factor=2.0, mode="bilinear"),
                )
                for inputs, width in pairwise(reversed(_WIDTHS))
            ),
            nn.Conv2d(_WIDTHS[0], 1, 3, padding=1),
        )

    def forward(self, features: list[Tensor]) -> Tensor:
        logits: Tensor = self.stages(features[-1])
        return logits


def cbam(pretrained: bool) -> Segmenter:
    heart, lungs = (Branch(AttentionEncoder(), AttentionDecoder()) for _ in range(2))
    return Segmenter(heart, lungs)
