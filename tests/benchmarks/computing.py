"""The radiomic features, and training."""

import os
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

from dicom_node.analyses.covid import radiomics
from dicom_node.inference.bundle import SHIPPED, Bundle
from tests.benchmarks.figures import in_turn, ratio, spread, timed
from tests.benchmarks.inputs import DATA
from tests.support.radiomics import Reference, sample_region
from training.data.cases import for_training, radiographs
from training.evaluation.tables import table

PICTURES = 320


def radiomic_features(folder):
    rows = {}
    with Reference() as reference:
        for size in (160, 512):
            region = sample_region(size)
            pixels, mask = region.pixels, region.mask
            ours = partial(timed, radiomics.features, pixels, mask)
            theirs = partial(timed, reference.features, pixels, mask)
            seconds = in_turn({"Node": ours}, 15) | in_turn({"PyRadiomics": theirs})
            cells = {name: spread(values) for name, values in seconds.items()}
            rows[f"{size} pixels"] = cells | {"Ratio": ratio(*reversed(seconds.values()))}
    return table("The 261 radiomic features, ms", rows)


def epoch(folder):
    """Of the COVID-19 image branch, on a sample, with and without mixed precision."""
    if not DATA:
        return "Training was not timed: CHEST_DATA is not set.\n"
    from training.covid.chests import find_lungs
    from training.covid.image_branch import BATCH, ImageBranch, Recipe
    from training.loop import Budget, Run, fit
    from training.precision import mixed_precision

    cases = [case for case in for_training(radiographs(Path(DATA))) if case.label][::8][:PICTURES]
    chests = find_lungs(cases, Bundle.open(SHIPPED / "heart-lungs"), folder)

    def trained(precision):
        objective = ImageBranch(chests, [""] * len(chests), (), Recipe(), pretrained=False)
        run = Run(folder / os.urandom(4).hex(), Budget(PICTURES // BATCH))
        with patch("training.loop.mixed_precision", precision):
            return timed(fit, objective, run, "")

    plain = partial(trained, lambda _: nullcontext())
    seconds = in_turn({"Mixed precision": partial(trained, mixed_precision), "FP32": plain}, 3)
    cells = {name: spread(values) for name, values in seconds.items()}
    return table("Training, ms", {f"An epoch of {PICTURES} pictures": cells})
