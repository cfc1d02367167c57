"""The baseline that needs no masks: a classifier trained on cardiomegaly labels."""

from collections.abc import Sequence

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from dicom_node.imaging.contrast import clahe
from dicom_node.imaging.picture import Box, Pixels
from dicom_node.inference.bundle import Bundle
from training.appearance import vary
from training.classifier import Classifier
from training.data.cases import Case, DataError
from training.export import export
from training.framing import jittered, sampled, source_grid
from training.loop import DEVICE, Objective, Run, fit, pictures_to_device
from training.segmentation.train import BATCH, SIZE

NAME = "classifier"
OUTPUT = "cardiomegaly"
_OUTPUTS = {OUTPUT: [OUTPUT]}


class Direct(Objective):
    def __init__(self, cases: Sequence[Case], pretrained: bool) -> None:
        super().__init__()
        self.network = Classifier(_OUTPUTS, pretrained)
        # A source with one class only would teach the classifier to recognise the source.
        sources = {case.source for case in cases if case.cardiomegaly}
        cases = [case for case in cases if case.source in sources]
        self.classes = [[c for c in cases if c.cardiomegaly is flag] for flag in (False, True)]
        if not all(self.classes):
            raise DataError("the classifier needs pictures with and without a cardiomegaly label")

    def forward(self, rng: Generator, progress: float) -> Tensor:
        truth = torch.arange(BATCH) % 2
        cases = [self.classes[flag][rng.integers(len(self.classes[flag]))] for flag in truth]
        (logits,) = self.network(pictures_to_device([_draw(case, rng) for case in cases]))
        return binary_cross_entropy_with_logits(logits[:, 0], truth.float().to(DEVICE))


def _draw(case: Case, rng: Generator) -> Pixels:
    pixels = case.picture().pixels
    frame = jittered(Box(0, 0, pixels.shape[1], pixels.shape[0]), 0.03, rng)
    return clahe(vary(sampled(pixels, *source_grid(frame, SIZE, rng), rng), rng))


def train(cases: Sequence[Case], run: Run) -> Bundle:
    torch.manual_seed(run.seed)
    objective = Direct(cases, run.pretrained)
    recipe = {"method": NAME, "pictures": str(sum(map(len, objective.classes)))}
    recipe["steps"] = str(fit(objective, run, str(recipe)))
    return export(objective.network, NAME, SIZE, "clahe", _OUTPUTS, run, recipe)
