"""Training of the network that outlines cavity, vertebra and sternum."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from dicom_node.analyses.pectus.landmarks import STRUCTURES
from dicom_node.imaging.contrast import chest_wall
from dicom_node.imaging.picture import Pixels
from dicom_node.inference.bundle import Bundle
from training.export import export
from training.loop import DEVICE, Objective, Run, fit, pictures_to_device
from training.pectus.chests import Chest
from training.pectus.drawn import drawn_section
from training.pectus.samples import draw, pick
from training.segmentation.losses import dice
from training.segmentation.networks.pyramid import pyramid

NAME = "chest-wall"
SIZE = 192
BATCH = 8


class ChestWall(Objective):
    def __init__(self, chests: Sequence[Chest], pretrained: bool) -> None:
        super().__init__()
        self.network = pyramid(pretrained, len(STRUCTURES))
        sections = [section for chest in chests for section in chest.sections]
        self.inside = [section for section in sections if section.in_region]
        self.outside = [section for section in sections if not section.in_region]

    def forward(self, rng: Generator, progress: float) -> Tensor:
        pictures, masks, known = zip(*(self._sample(rng) for _ in range(BATCH)), strict=True)
        truth, counts = (torch.from_numpy(np.stack(each)).to(DEVICE) for each in (masks, known))
        logits = self.network(pictures_to_device(list(pictures))).float().contiguous()
        logits = interpolate(logits, SIZE, mode="bilinear")
        entropy = binary_cross_entropy_with_logits(logits, truth, counts)
        # Pooled over the batch, since many slices have no sternum.
        pooled = (each.transpose(0, 1).flatten(2)[None] for each in (logits, truth, counts))
        return 10 * entropy + dice(*pooled)

    def _sample(self, rng: Generator) -> tuple[Pixels, Pixels, Pixels]:
        choice = rng.random()
        section = (
            drawn_section(rng)
            if choice < 0.17
            else pick(self.inside if choice < 0.82 else self.outside, rng)
        )
        upside_down = rng.random() < 0.04
        turn = rng.normal(0, 0.15 if rng.random() < 0.25 else 0.03) + math.pi * upside_down
        hu, masks = draw(section, SIZE, turn, rng)
        known = np.ones_like(masks)
        if upside_down:
            masks[:] = 0
        elif not section.outlined:
            known[:2] = 0
        return chest_wall(hu), masks, known


def train(chests: Sequence[Chest], run: Run) -> Bundle:
    torch.manual_seed(run.seed)
    objective = ChestWall(chests, run.pretrained)
    recipe = {"patients": str(len(chests))}
    recipe["steps"] = str(fit(objective, run, str(recipe)))
    return export(objective.network, NAME, SIZE, "chest_wall", {"masks": STRUCTURES}, run, recipe)
