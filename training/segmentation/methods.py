"""Every way to train the heart and lung model, by name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from dicom_node.inference.bundle import Contrast
from training.segmentation.losses import Loss, bce_dice, bce_dice_width, dice, focal_dice
from training.segmentation.networks.cbam import cbam
from training.segmentation.networks.parts import Segmenter
from training.segmentation.networks.pyramid import pyramid
from training.segmentation.networks.unet import pretrained_unet, selu_unet, small_unet
from training.segmentation.targets import LungConvention


@dataclass(frozen=True)
class Method:
    network: Callable[[bool], Segmenter]  # takes whether to fetch ImageNet weights, if it has any
    loss: Loss
    contrast: Contrast
    lungs: LungConvention = "visible"
    unlabelled: Literal["cross-consistency", "self-training"] | None = None


_CBAM = Method(cbam, bce_dice, "clahe")
_PYRAMID = Method(pyramid, bce_dice_width, "equalise")

METHODS = {
    "unet": Method(small_unet, focal_dice, "stretch", lungs="behind_heart"),
    "selu-unet": Method(selu_unet, dice, "clahe"),
    "cbam": _CBAM,
    "cbam-cross-consistency": replace(_CBAM, unlabelled="cross-consistency"),
    "pretrained-unet": Method(pretrained_unet, bce_dice, "clahe"),
    "pyramid": _PYRAMID,
    "pyramid-clahe": replace(_PYRAMID, contrast="clahe"),
    "pyramid-cross-consistency": replace(_PYRAMID, unlabelled="cross-consistency"),
    "pyramid-self-training": replace(_PYRAMID, unlabelled="self-training"),
}
