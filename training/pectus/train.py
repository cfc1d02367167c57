"""Both pectus models, and the folds that they are cross-validated in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dicom_node.inference.bundle import Bundle
from training.data.splits import inner_fold_of
from training.encoders import MOBILE
from training.loop import Run
from training.pectus import classifier, landmarks
from training.pectus.chests import Chest
from training.pectus.classifier import Recipe
from training.pectus.slices import LabelledSlice, deformed_slices

SLICES_PER_STEP = 0.25  # for each patient


def train(
    chests: Sequence[Chest], run: Run, recipe: Recipe, own: Sequence[LabelledSlice] = ()
) -> tuple[Bundle, Bundle]:
    chest_wall = landmarks.train(chests, run.part(landmarks.NAME))
    count = int(SLICES_PER_STEP * run.budget.steps) + 1
    slices = [each for chest in chests for each in deformed_slices(chest, count)]
    if own:  # real funnels get as much practice as pressed ones
        slices += [*own] * max(len(slices) // len(own), 1)
    part = replace(run.part(classifier.NAME), learning_rate=classifier.LEARNING_RATE)
    start = chest_wall if recipe.backbone == MOBILE else None
    return chest_wall, classifier.train(slices, part, recipe, start)


def folds_of(patients: Iterable[str], count: int) -> list[set[str]]:
    """Dealt in turn, since a hash alone would split so few patients unevenly."""
    shuffled = sorted(set(patients), key=lambda patient: (inner_fold_of(patient, 10**9), patient))
    return [set(shuffled[fold::count]) for fold in range(count)]
