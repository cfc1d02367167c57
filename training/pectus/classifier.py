"""The slice classifier, by block-wise fine-tuning."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, smooth_l1_loss

from dicom_node.analyses.pectus.indices import SEVERITIES
from dicom_node.imaging.picture import Pixels
from dicom_node.inference.bundle import Bundle
from training.classifier import MappingClassifier
from training.encoders import MOBILE
from training.export import export, load_weights
from training.loop import DEVICE, Objective, Run, fit, pictures_to_device
from training.pectus.slices import SIZE, LabelledSlice

NAME = "pectus"
BATCH = 16
LEARNING_RATE = 1e-3
BLOCKS = 5
_HEAD_ALONE = 0.08  # of the run, so that a random head's gradients cannot wreck the filters


@dataclass(frozen=True)
class Recipe:
    backbone: str = MOBILE
    blocks: int = BLOCKS  # how many of the last are trained; 0 is the head alone


def blocks_of(encoder: nn.Module) -> list[list[nn.Parameter]]:
    """The parameters at each resolution, finest first. In a VGG these are its five blocks."""
    blocks: dict[int, list[nn.Parameter]] = {}

    def note(module: nn.Module, _: object, output: Tensor) -> None:
        # Pooled branches belong to the block that they are in.
        side = output.shape[-1] if output.shape[-1] > 1 else min(blocks)
        blocks.setdefault(side, []).extend(module.parameters(recurse=False))

    owners = [module for module in encoder.modules() if list(module.parameters(recurse=False))]
    hooks = [module.register_forward_hook(note) for module in owners]
    with torch.no_grad():
        encoder.eval()(torch.zeros(1, 1, SIZE, SIZE))
    for hook in hooks:
        hook.remove()
    return [blocks[side] for side in sorted(blocks, reverse=True)]


class SliceClassifier(Objective):
    def __init__(
        self, slices: Sequence[LabelledSlice], recipe: Recipe, pretrained: bool, fine: bool = False
    ) -> None:
        super().__init__()
        self.network = MappingClassifier(recipe.backbone, len(SEVERITIES), pretrained, fine)
        blocks = blocks_of(self.network.encoder.requires_grad_(False))
        first = 0 if recipe.blocks == BLOCKS else max(len(blocks) - recipe.blocks, 0)
        self.tuned = [parameter for block in blocks[first:] for parameter in block]
        self.slices, self.gauge = slices, nn.Linear(self.network.head.in_channels, 2)

    def forward(self, rng: Generator, progress: float) -> Tensor:
        for parameter in self.tuned:
            parameter.requires_grad_(progress >= _HEAD_ALONE)
        chosen = [self.slices[number] for number in rng.integers(len(self.slices), size=BATCH)]
        pictures = pictures_to_device([_moved(each.pixels, rng) for each in chosen])
        logits, features, _ = self.network(pictures)
        loss = cross_entropy(logits, torch.tensor([each.target for each in chosen], device=DEVICE))
        # Where the indices are known, they teach far more than their class does.
        rows = [number for number, each in enumerate(chosen) if each.indices]
        indices = torch.tensor([chosen[row].indices for row in rows], device=DEVICE).view(-1, 2)
        scores = (indices - indices.new_tensor((0.2, 1.1))) * indices.new_tensor((10, 3))
        errors = smooth_l1_loss(
            self.gauge(features[rows]).float(), scores, reduction="sum", beta=0.2
        )
        return loss + errors / BATCH


def _moved(pixels: np.ndarray, rng: Generator) -> Pixels:
    """Shifted, zoomed and mirrored. The paper's turns and shears would change the indices."""
    linear = np.diag([rng.choice([-1, 1], p=[0.2, 0.8]), 1]) * rng.normal(1, 0.03)
    centre = np.full(2, (SIZE - 1) / 2)
    matrix = np.c_[linear, centre - linear @ centre + rng.normal(0, 2.5, 2)]
    return np.asarray(cv2.warpAffine(pixels.astype(np.float32), matrix, (SIZE, SIZE)), np.float32)


def train(
    slices: Sequence[LabelledSlice], run: Run, recipe: Recipe, chest_wall: Bundle | None = None
) -> Bundle:
    """With `chest_wall`, it is the fine network, and starts from that model's encoder."""
    torch.manual_seed(run.seed)
    objective = SliceClassifier(slices, recipe, run.pretrained and not chest_wall, bool(chest_wall))
    notes = {"backbone": recipe.backbone, "blocks": str(recipe.blocks), "slices": str(len(slices))}
    if chest_wall:
        load_weights(objective.network.encoder, chest_wall, "branches.0.encoder.")
        notes["started_from"] = chest_wall.manifest.version
    notes["steps"] = str(fit(objective, run, str(notes)))
    outputs = MappingClassifier.outputs(list(SEVERITIES))
    return export(objective.network, NAME, SIZE, "chest_wall", outputs, run, notes)
