"""U-Nets: the small one of the CTR paper, CIRCA's, and one on a pretrained encoder."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from training.encoders import timm_encoder
from training.segmentation.networks.parts import Branch, Segmenter, convolution

_WIDTHS = [16, 32, 64, 128, 256]  # gives the paper's 1.94 million parameters


def _double(inputs: int, outputs: int, activation: type[nn.Module]) -> nn.Sequential:
    return nn.Sequential(
        convolution(inputs, outputs, activation), convolution(outputs, outputs, activation)
    )


class UNetEncoder(nn.Module):
    def __init__(self, activation: type[nn.Module] = nn.ReLU, dropout: float = 0) -> None:
        super().__init__()
        pool = nn.Sequential(nn.MaxPool2d(2), nn.Dropout(dropout))
        self.stages = nn.ModuleList(
            nn.Sequential(pool if inputs > 1 else nn.Identity(), _double(inputs, width, activation))
            for inputs, width in pairwise([1, *_WIDTHS])
        )

    def forward(self, pictures: Tensor) -> list[Tensor]:
        features = [pictures]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


class UNetDecoder(nn.Module):
    def __init__(self, channels: list[int], activation: type[nn.Module] = nn.ReLU) -> None:
        super().__init__()
        below = [*_WIDTHS[1:-1], channels[-1]]
        self.enlarge = nn.ModuleList(
            nn.ConvTranspose2d(inputs, width, 2, stride=2)
            for inputs, width in zip(below, _WIDTHS, strict=False)
        )
        self.merge = nn.ModuleList(
            _double(skip + width, width, activation)
            for skip, width in zip(channels[:-1], _WIDTHS, strict=False)
        )
        self.head = nn.Conv2d(_WIDTHS[0], 2, 1)

    def forward(self, features: list[Tensor]) -> Tensor:
        merged = features[-1]
        for level in reversed(range(len(self.merge))):
            merged = self.merge[level](torch.cat([self.enlarge[level](merged), features[level]], 1))
        logits: Tensor = self.head(merged)
        return logits


def small_unet(pretrained: bool) -> Segmenter:
    return Segmenter(Branch(UNetEncoder(), UNetDecoder(_WIDTHS)))


def selu_unet(pretrained: bool) -> Segmenter:
    """Padded, unlike the paper's, so that the masks cover the whole picture."""
    network = Segmenter(Branch(UNetEncoder(nn.SELU, 0.1), UNetDecoder(_WIDTHS, nn.SELU)))
    for weights in network.parameters():
        if weights.ndim == 4:
            nn.init.xavier_uniform_(weights)
    return network


def pretrained_unet(pretrained: bool) -> Segmenter:
    encoder, channels = timm_encoder("resnet18.a1_in1k", pretrained)
    return Segmenter(Branch(encoder, UNetDecoder(channels)))
