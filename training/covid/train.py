"""The whole CIRCA method, from a data folder to a model that the node can load."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dicom_node.analyses.covid.classifier import CLASSES
from dicom_node.analyses.covid.heads import Array, softmax
from dicom_node.inference.bundle import Bundle
from training.covid import image_branch, radiomics_branch
from training.covid.chests import Chest, find_lungs, limits, possible_classes, without_duplicates
from training.covid.fusion import fit_fusion, operating_point
from training.covid.image_branch import Recipe
from training.covid.options import subtypes_of, train_image_branch
from training.data.cases import Case, DataError, class_numbers, for_training
from training.data.splits import Fold, inner_fold_of
from training.export import with_tables
from training.loop import Run


def cleaned(
    cases: Sequence[Case], folds: tuple[Fold, ...], run: Run, heart_lungs: Bundle
) -> tuple[list[Chest], dict[str, float]]:
    """The chests to train on, and the limits that they passed."""
    allowed = {
        case for case in for_training(cases, run.leave_out, folds) if any(possible_classes(case))
    }
    if absent := set(CLASSES) - {case.label for case in allowed}:
        raise DataError(f"no training picture has the label {', '.join(sorted(absent))}")
    found = find_lungs(cases, heart_lungs, run.folder)
    chests = [chest for chest in found if chest.case in allowed]
    unique = without_duplicates(chests, [chest for chest in found if chest.case not in allowed])
    least = limits(unique)
    good = [chest for chest in unique if not chest.lungs.problem(least)]
    print(
        f"Of {len(allowed)} pictures, {len(allowed) - len(chests)} have no lungs, "
        f"{len(chests) - len(unique)} are duplicates, {len(unique) - len(good)} are small or poor."
    )
    return good, least


def inner_folds(cases: Sequence[Case], count: int) -> Array:
    """A site is left out whole, unless it holds most of a class. Then its patients are split."""
    totals = Counter(case.label for case in cases)
    counts = Counter((case.site, case.label) for case in cases if case.label)
    needed = {site for (site, label), n in counts.items() if 2 * n > totals[label]}
    sites = sorted({case.site for case in cases} - needed)
    return np.array(
        [
            inner_fold_of(case.patient, count)
            if case.site in needed
            else sites.index(case.site) % count
            for case in cases
        ]
    )


def train(
    cases: Sequence[Case], run: Run, recipe: Recipe, heart_lungs: Bundle, folds: int
) -> Bundle:
    # Inner folds set every threshold, so the validation fold is free to be trained on.
    chests, least = cleaned(cases, ("train", "validation"), run, heart_lungs)
    cases, regions = [chest.case for chest in chests], [chest.region().pixels for chest in chests]
    fold_of, branches = inner_folds(cases, folds), np.zeros((len(chests), 2 * len(CLASSES)))
    for fold in range(folds):
        held, part = np.flatnonzero(fold_of == fold), run.part(f"fold-{fold}")
        others = [chest for chest, its in zip(chests, fold_of, strict=True) if its != fold]
        # As many epochs as the final network, or these would be bolder and set too high a bar.
        brief = replace(part, budget=run.budget.times(len(others) / len(chests)))
        network = train_image_branch(others, brief, recipe, heart_lungs)
        dense = radiomics_branch.train(others, part.part("radiomics"), recipe.second_bin_width)
        textures = np.array([radiomics_branch.features_of(chests[i])[0] for i in held])
        image, _ = image_branch.read(network, [regions[i] for i in held])
        branches[held] = np.hstack([image, softmax(dense(textures))])
    fusion, probabilities = fit_fusion(branches, cases, run.seed)

    bundle = train_image_branch(chests, run, recipe, heart_lungs)
    dense = radiomics_branch.train(chests, run.part("radiomics"), recipe.second_bin_width)
    _, features = image_branch.read(bundle, regions)
    subtypes = subtypes_of(features, class_numbers(cases), probabilities, run.part("subtypes"))
    tables = {
        **dense.tables("radiomics"),
        **fusion.tables("fusion"),
        **subtypes.embedding.tables("embedding"),
        **subtypes.mixtures.tables("mixtures"),
    }
    return with_tables(bundle, tables, least | operating_point(probabilities, cases))
