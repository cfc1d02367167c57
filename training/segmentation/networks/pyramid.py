"""A light feature-pyramid decoder on a pretrained mobile encoder."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import interpolate

from training.encoders import mobile_encoder
from training.segmentation.networks.parts import Branch, Segmenter, convolution

_WIDTHS = 16, 24, 48, 64, 96  # narrow where the maps are large: that is where the time goes


class PyramidDecoder(nn.Module):
    def __init__(self, channels: list[int], structures: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(
            nn.Conv2d(inputs, width, 1) for inputs, width in zip(channels, _WIDTHS, strict=True)
        )
        # Each level is mixed before it is enlarged, at a quarter of the cost of doing so after.
        self.mix = nn.ModuleList(
            nn.Sequential(convolution(coarse, coarse), nn.Conv2d(coarse, fine, 1))
            for fine, coarse in pairwise(_WIDTHS)
        )
        self.head = nn.Sequential(nn.ReLU(), nn.Conv2d(_WIDTHS[0], structures, 3, padding=1))

    def forward(self, features: list[Tensor]) -> Tensor:
        merged = self.lateral[-1](features[-1])
        for level in reversed(range(len(self.mix))):
            coarse = interpolate(self.mix[level](merged), scale_factor=2.0, mode="bilinear")
            merged = coarse + self.lateral[level](features[level])
        # A gain lets few steps reach the large logits that a sharp outline needs.
        logits: Tensor = self.head(merged) * 3
        return logits


def pyramid(pretrained: bool, structures: int = 2) -> Segmenter:
    encoder, channels = mobile_encoder(pretrained)
    return Segmenter(Branch(encoder, PyramidDecoder(channels, structures)))
