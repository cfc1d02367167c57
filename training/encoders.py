"""ImageNet encoders for grey pictures. Each comes with the channels of its feature maps."""

import timm
from torch import nn

MOBILE = "mobilenetv4_conv_small.e2400_r224_in1k"


def timm_encoder(backbone: str, pretrained: bool) -> tuple[nn.Module, list[int]]:
    encoder = timm.create_model(backbone, pretrained=pretrained, features_only=True, in_chans=1)
    return encoder, encoder.feature_info.channels()  # type: ignore[union-attr, operator]


def mobile_encoder(pretrained: bool) -> tuple[nn.Module, list[int]]:
    encoder, channels = timm_encoder(MOBILE, pretrained)
    # The first layers find edges well enough as they are, and cost a third of a step to train.
    for name, parameter in encoder.named_parameters():
        parameter.requires_grad_(not name.startswith(("conv_stem.", "bn1.", "blocks.0.")))
    return encoder, channels


def shallow_encoder(pretrained: bool) -> tuple[nn.Module, list[int]]:
    """The mobile one as far as a sixteenth of the picture's size."""
    encoder, channels = timm_encoder(MOBILE, pretrained)
    encoder.blocks = encoder.blocks[:3]  # type: ignore[index]
    return encoder, channels[:-1]
