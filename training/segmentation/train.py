"""Training of the heart and lung model by any method."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

from dicom_node.analyses.prediction import network_input
from dicom_node.imaging.contrast import CONTRASTS
from dicom_node.imaging.picture import Pixels
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.data.cases import Case, DataError
from training.export import export, load_weights
from training.loop import DEVICE, Objective, Run, fit, pictures_to_device
from training.segmentation.cross_consistency import CrossConsistency
from training.segmentation.methods import METHODS, Method
from training.segmentation.samples import draw
from training.segmentation.targets import target_of
from training.segmentation.teacher import Teacher

SIZE = 256
BATCH = 8
_MOST_DRAWS = 200

# How often each kind of case is drawn, whatever its number. SCR's outlines define the anatomy.
_SHARES = {"scr": 4.0, "heart": 3.0, "lungs": 2.0, "unlabelled": 3.0}


def _kind(case: Case) -> str:
    if case.heart_mask:
        return "scr" if case.mask_source == "jsrt" else "heart"
    return "lungs" if case.lungs_mask else "unlabelled"


class Segmentation(Objective):
    def __init__(
        self, method: Method, cases: Sequence[Case], start: Bundle | None, pretrained: bool
    ) -> None:
        super().__init__()
        self.method = method
        self.network = method.network(pretrained and start is None)
        if start:
            load_weights(self.network, start)
        self.teacher = self.consistency = None
        if start and method.unlabelled == "self-training":
            self.teacher = Teacher(OnnxRuntimeModel(start))
        if method.unlabelled == "cross-consistency":
            self.consistency = CrossConsistency(self.network)
        self.unlabelled = [case for case in cases if not case.heart_mask]
        self.cases = [case for case in cases if case.lungs_mask or self.teacher]
        if not self.teacher and not any(case.heart_mask for case in self.cases):
            raise DataError("no training picture has a heart mask")
        counts = Counter(map(_kind, self.cases))
        chances = np.array([_SHARES[_kind(case)] / counts[_kind(case)] for case in self.cases])
        self.chances = chances / chances.sum()

    def forward(self, rng: Generator, progress: float) -> Tensor:
        pictures, targets = zip(*(self._sample(rng) for _ in range(BATCH)), strict=True)
        masks, known = torch.from_numpy(np.stack(targets)).to(DEVICE).split(2, dim=1)
        logits = self.network(pictures_to_device(list(pictures))).float().contiguous()
        loss = self.method.loss(interpolate(logits, SIZE, mode="bilinear"), masks, known)
        if self.consistency:
            chosen = (self.unlabelled[i] for i in rng.choice(len(self.unlabelled), BATCH // 2))
            inputs = [network_input(case.picture(), SIZE, self.method.contrast) for case in chosen]
            loss = loss + self.consistency(self.network, pictures_to_device(inputs), progress)
        return loss

    def _sample(self, rng: Generator) -> tuple[Pixels, Pixels]:
        for _ in range(_MOST_DRAWS):
            case = self.cases[rng.choice(len(self.cases), p=self.chances)]
            picture = case.picture()
            target = target_of(case, self.method.lungs) if case.lungs_mask else None
            if self.teacher and _kind(case) != "scr":
                target = self.teacher.target(case, picture, target)
            if target:
                pixels, planes = draw(picture.pixels, target, SIZE, rng)
                return CONTRASTS[self.method.contrast](pixels), planes
        raise DataError("the starting model finds no heart and lungs in these pictures")


def train(name: str, cases: Sequence[Case], run: Run, start: Bundle | None = None) -> Bundle:
    """Train by the method `name` and export the model into the run's folder."""
    method = METHODS[name]
    if method.unlabelled == "self-training" and start is None:
        run = replace(run, budget=run.budget.times(0.5))
        start = train(name.removesuffix("-self-training"), cases, run.part("teacher"))
    torch.manual_seed(run.seed)
    objective = Segmentation(method, cases, start, run.pretrained)
    recipe = {"method": name, "pictures": str(len(cases))}
    if start:
        recipe["started_from"] = start.manifest.version
    steps = fit(objective, run, str(recipe))
    outputs = {"masks": ["heart", f"lungs_{method.lungs}"]}
    recipe |= {"steps": str(steps)}
    return export(
        objective.network, "heart-lungs", SIZE, method.contrast, outputs, run, recipe, start
    )
