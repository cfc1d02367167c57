"""Picture classifiers."""

import torch
from torch import Tensor, nn

from training.encoders import mobile_encoder, shallow_encoder, timm_encoder

_NECK = 384


class Classifier(nn.Module):
    """On the mobile encoder, with one output for each question asked of it."""

    def __init__(self, outputs: dict[str, list[str]], pretrained: bool = True) -> None:
        super().__init__()
        self.encoder, channels = mobile_encoder(pretrained)
        self.dropout = nn.Dropout(0.2)
        self.heads = nn.ModuleList(nn.Linear(channels[-1], len(v)) for v in outputs.values())

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        features = self.dropout(torch.mean(self.encoder((pictures - 0.5) * 4)[-1], dim=(2, 3)))
        return tuple(head(features) for head in self.heads)


class MappingClassifier(nn.Module):
    """On any timm backbone. Gives logits, the features under them, and a map for each class.

    The head is linear on the pooled features, so each class's gradient is its weights. Its map is
    then exactly Grad-CAM's before the ReLU, and comes out of the forward pass.

    A `fine` one ends the mobile encoder a stage early. Its last stage sees the whole picture from
    every cell, and so its maps may put the evidence anywhere, even in a corner.
    """

    def __init__(self, backbone: str, classes: int, pretrained: bool, fine: bool = False) -> None:
        super().__init__()
        self.encoder, channels = (
            shallow_encoder(pretrained) if fine else timm_encoder(backbone, pretrained)
        )
        width, self.neck = _NECK if fine else channels[-1], nn.Sequential()
        if fine:
            widening = nn.Conv2d(channels[-1], width, 1)
            self.neck = nn.Sequential(widening, nn.BatchNorm2d(width), nn.ReLU())
        self.dropout = nn.Dropout2d(0.2)
        self.head = nn.Conv2d(width, classes, 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.neck(self.encoder((pictures - 0.5) * 4)[-1])
        maps = self.head(self.dropout(features))
        return maps.mean((2, 3)), features.mean((2, 3)), maps

    @staticmethod
    def outputs(classes: list[str]) -> dict[str, list[str]]:
        return {"classes": classes, "features": [], "maps": classes}
