"""Training of the view model."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.view.pixels import OUTPUTS
from dicom_node.imaging.contrast import equalise
from dicom_node.imaging.picture import Box
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.classifier import Classifier
from training.data.cases import Case, for_training
from training.export import export, load_weights
from training.loop import DEVICE, Objective, Run, fit, pictures_to_device
from training.view.calibration import calibrated
from training.view.samples import UNKNOWN, draw, kind_of

SIZE = 192
BATCH = 16
LEARNING_RATE = 1e-3

# How often each kind of case is drawn, whatever its number.
_SHARES = {
    "PA": 25.0,
    "AP": 25.0,
    "adult_frontal": 15.0,
    "child": 15.0,
    "lateral": 7.0,
    "other": 13.0,
}


@cache
def _lung_finder(heart_lungs: Path) -> Callable[[Case], Box | None]:
    segmenter = OnnxRuntimeModel(Bundle.open(heart_lungs))

    @cache
    def lungs_of(case: Case) -> Box | None:
        if kind_of(case) not in ("adult_frontal", "child"):
            return None
        lungs = segment(segmenter, case.picture()).lungs
        inside = lungs.pixels > 0
        return lungs.source_box(Box.around(inside)) if inside.mean() > 0.1 else None

    return lungs_of


class ViewCheck(Objective):
    def __init__(
        self, cases: Sequence[Case], heart_lungs: Bundle, start: Bundle | None, pretrained: bool
    ) -> None:
        super().__init__()
        self.network = Classifier(OUTPUTS, pretrained and start is None)
        if start:
            load_weights(self.network, start)
        self.cases = cases
        groups = [case.view if case.view in _SHARES else kind_of(case) for case in cases]
        counts = Counter(groups)
        chances = np.array([_SHARES[group] / counts[group] for group in groups])
        self.chances = chances / chances.sum()
        self.lungs_of = _lung_finder(heart_lungs.folder)

    def forward(self, rng: Generator, progress: float) -> Tensor:
        cases = [self.cases[i] for i in rng.choice(len(self.cases), BATCH, p=self.chances)]
        samples = [draw(case, self.lungs_of(case), SIZE, rng) for case in cases]
        kind, turns, flags = self.network(pictures_to_device([equalise(s.pixels) for s in samples]))
        true_kind = torch.tensor([OUTPUTS["kind"].index(s.kind) for s in samples], device=DEVICE)
        true_turns = torch.tensor([s.quarter_turns for s in samples], device=DEVICE)
        true_flags = torch.tensor([s.flags for s in samples], device=DEVICE).float()
        known = (true_flags != UNKNOWN).float()
        loss = (
            cross_entropy(kind, true_kind, label_smoothing=0.02, reduction="sum")
            + cross_entropy(turns, true_turns, ignore_index=UNKNOWN, reduction="sum") / 2
            + binary_cross_entropy_with_logits(flags, true_flags * known, known, reduction="sum")
        )
        return loss / BATCH


def train(
    cases: Sequence[Case], run: Run, heart_lungs: Bundle, start: Bundle | None = None
) -> Bundle:
    """Train on the training fold, set the thresholds on the validation fold, and export."""
    torch.manual_seed(run.seed)
    objective = ViewCheck(for_training(cases, run.leave_out), heart_lungs, start, run.pretrained)
    recipe = {"pictures": str(len(objective.cases)), "framed_by": heart_lungs.manifest.version}
    if start:
        recipe["started_from"] = start.manifest.version
    recipe["steps"] = str(fit(objective, run, str(recipe)))
    bundle = export(objective.network, "view", SIZE, "equalise", OUTPUTS, run, recipe, start)
    validation = [c for c in cases if c.fold == "validation" and c.site not in run.leave_out]
    return calibrated(bundle, validation)
