"""The image branch with the paper's optional treatments of its training data."""

from collections.abc import Sequence

import numpy as np
from tqdm import tqdm

from dicom_node.analyses.covid.classifier import COVID
from dicom_node.analyses.covid.heads import Array
from dicom_node.imaging.picture import Pixels
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.covid import image_branch
from training.covid.chests import Chest
from training.covid.generation import generate
from training.covid.image_branch import Recipe
from training.covid.subtypes import SUBTYPES, Subtypes, fit_subtypes
from training.covid.super_resolution import enlarger
from training.data.cases import class_numbers
from training.loop import Run

_SMALL = 200  # pixels across the lungs; smaller ones would be enlarged by interpolation
_LARGE = 300


def train_image_branch(
    chests: Sequence[Chest], run: Run, recipe: Recipe, heart_lungs: Bundle
) -> Bundle:
    if recipe.super_resolution:
        chests = _enlarged(chests, heart_lungs, run.part("super-resolution"))
    if not (recipe.balance_subtypes or recipe.generated):
        return image_branch.train(chests, run, recipe)

    # Subtypes come from a trained network, so a first one is trained without them.
    pilot = image_branch.train(chests, run.part("pilot"), Recipe(recipe.backbone))
    regions = [chest.region().pixels for chest in chests]
    probabilities, features = image_branch.read(pilot, regions)
    classes = class_numbers([chest.case for chest in chests])
    subtypes = subtypes_of(features, classes, probabilities, run.part("subtypes"))
    ranks = subtypes.ranks(features, classes)
    generated = []
    if recipe.generated:
        real = [region for region, number in zip(regions, classes, strict=True) if number == COVID]
        candidates = generate(real, 4 * recipe.generated, run.part("generator"))
        generated = _scarce(candidates, recipe.generated, ranks[classes == COVID], pilot, subtypes)
    groups = np.where(classes < 0, 0, ranks).tolist() if recipe.balance_subtypes else ()
    return image_branch.train(chests, run, recipe, groups, generated)


def subtypes_of(features: Array, classes: Array, probabilities: Array, run: Run) -> Subtypes:
    return fit_subtypes(features, classes, probabilities[np.arange(len(classes)), classes], run)


def _scarce(
    candidates: list[Pixels], count: int, real_ranks: Array, pilot: Bundle, subtypes: Subtypes
) -> list[Pixels]:
    """Those that lie deepest inside the subtypes with the fewest real pictures."""
    counts = np.bincount(real_ranks, minlength=SUBTYPES)
    positions = subtypes.embedding(image_branch.read(pilot, candidates)[1])
    densities = subtypes.mixtures.densities(positions)[:, COVID] / subtypes.mixtures.weights[COVID]
    return [candidates[i] for i in np.argsort(-densities @ (counts.max() - counts))[:count]]


def _enlarged(chests: Sequence[Chest], heart_lungs: Bundle, run: Run) -> list[Chest]:
    enlarge = enlarger([chest.case for chest in chests if chest.lungs.size >= _LARGE], run)
    segmenter = OnnxRuntimeModel(heart_lungs)

    def redone(chest: Chest) -> Chest:
        return Chest.of(chest.case, enlarge(chest.case.picture()), segmenter) or chest

    progress = tqdm(chests, "enlarging", leave=False, mininterval=5)
    return [chest if chest.lungs.size >= _SMALL else redone(chest) for chest in progress]
