"""Commands for the pectus excavatum models."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from training.commands.options import Backbone, Data, Folds, Models, Out, Seed, Steps, one_of
from training.evaluation.pectus.comparison import METHODS, compare, spline_slices
from training.evaluation.pectus.cross_validation import cross_validate, measure_phantoms
from training.evaluation.trials import pipeline_with
from training.loop import Budget, Run
from training.pectus.chests import chests
from training.pectus.classifier import BLOCKS, LEARNING_RATE, Recipe
from training.pectus.slices import deformed_slices, site_slices
from training.pectus.train import train

app = typer.Typer()

Own = Annotated[
    Path | None, typer.Option(exists=True, help="A folder of your own labelled slices.")
]


@app.command()
def pectus(
    data: Data,
    out: Out,
    backbone: Backbone = Recipe.backbone,
    blocks: Annotated[int, typer.Option(min=0, max=BLOCKS, help="To fine-tune.")] = Recipe.blocks,
    steps: Steps = 2000,
    seed: Seed = 0,
    slices: Own = None,
) -> None:
    """Train the chest wall model and the slice classifier."""
    own = site_slices(slices) if slices else []
    bundles = train(chests(data), Run(out, Budget(steps), seed), Recipe(backbone, blocks), own)
    print(f"The models are in {' and '.join(str(bundle.folder) for bundle in bundles)}.")


@app.command()
def evaluate_pectus(data: Data, out: Out, steps: Steps = 1200, folds: Folds = 3) -> None:
    """Cross-validate the whole analysis by patient, on funnels of a second kind."""
    print(cross_validate(chests(data), Run(out, Budget(steps)), folds))


@app.command()
def phantoms(model: Models = None) -> None:
    """Measure the indices of phantoms whose geometry is known."""
    with closing(pipeline_with(model or ())) as pipeline:
        print(measure_phantoms(pipeline))


@app.command()
def compare_pectus(
    data: Data,
    out: Out,
    method: Annotated[list[str] | None, one_of(METHODS)] = None,
    backbone: Backbone = Recipe.backbone,
    steps: Steps = 150,
    folds: Folds = 3,
    slices: Own = None,
) -> None:
    """Cross-validate each depth of fine-tuning and each baseline; with --slices, on yours alone."""
    if slices:
        training = testing = site_slices(slices)
    else:
        traced = chests(data)
        training = [each for chest in traced for each in deformed_slices(chest, steps)]
        testing = [each for chest in traced for each in spline_slices(chest)]
    run = Run(out, Budget(steps), learning_rate=LEARNING_RATE)
    print(compare(method or METHODS, training, testing, run, backbone, folds))
