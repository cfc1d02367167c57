"""Each option of the COVID-19 training at one budget, measured on the validation fold."""

from collections.abc import Sequence

import numpy as np

from dicom_node.analyses.covid.classifier import CLASSES
from dicom_node.analyses.covid.heads import softmax
from dicom_node.inference.bundle import Bundle
from training.covid import image_branch, radiomics_branch
from training.covid.chests import find_lungs
from training.covid.image_branch import Recipe
from training.covid.options import train_image_branch
from training.covid.train import cleaned
from training.data.cases import Case, class_numbers
from training.evaluation.covid.scores import branch_cells
from training.evaluation.tables import table
from training.loop import Run

OPTIONS = {
    "plain": Recipe(),
    "lung-mask-alone": Recipe(mask_only=True),
    "balanced-subtypes": Recipe(balance_subtypes=True),
    "generated": Recipe(generated=200),
    "super-resolution": Recipe(super_resolution=True),
    "inception-v3": Recipe("inception_v3.tv_in1k"),
}
BIN_WIDTHS = {"radiomics": False, "radiomics-second-bin-width": True}


def compare(names: Sequence[str], cases: Sequence[Case], run: Run, heart_lungs: Bundle) -> str:
    chests, _ = cleaned(cases, ("train",), run, heart_lungs)
    held = [case for case in cases if case.fold == "validation" and case.label in CLASSES]
    validation = find_lungs(held, heart_lungs, run.folder)
    patients = [chest.case.patient for chest in validation]
    truth, rows = class_numbers([chest.case for chest in validation]), {}
    for name in names:
        if name in BIN_WIDTHS:
            dense = radiomics_branch.train(chests, run.part(name), BIN_WIDTHS[name])
            textures = np.array([radiomics_branch.features_of(chest)[0] for chest in validation])
            probabilities = softmax(dense(textures))
        else:
            recipe = OPTIONS[name]
            bundle = train_image_branch(chests, run.part(name), recipe, heart_lungs)
            shown = [recipe.shown(chest.region().pixels) for chest in validation]
            probabilities, _ = image_branch.read(bundle, shown)
        rows[name] = branch_cells(patients, probabilities, truth)
    return table("Options", rows)
