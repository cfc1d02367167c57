"""A picture classifier on the mobile encoder, with one output for each question asked of it."""

import torch
from torch import Tensor, nn

from training.encoders import mobile_encoder


class Classifier(nn.Module):
    def __init__(self, outputs: dict[str, list[str]], pretrained: bool = True) -> None:
        super().__init__()
        self.encoder, channels = mobile_encoder(pretrained)
        self.dropout = nn.Dropout(0.2)
        self.heads = nn.ModuleList(nn.Linear(channels[-1], len(v)) for v in outputs.values())

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        features = self.dropout(torch.mean(self.encoder((pictures - 0.5) * 4)[-1], dim=(2, 3)))
        return tuple(head(features) for head in self.heads)
