"""Commands for the heart and lung model and the view check."""

from pathlib import Path
from typing import Annotated

import typer

from dicom_node.inference.bundle import (
    Bundle,
)
from training.adapt import adapt as adapt_to_site
from training.commands.options import (
    HEART_LUNGS,
    Data,
    HeartLungs,
    LeaveOut,
    Minutes,
    Out,
    Seed,
    Start,
    Steps,
    one_of,
)
from training.data.cases import for_training, radiographs, to_decline
from training.evaluation.comparisons import compare_methods, compare_unseen_kinds
from training.loop import Budget, Run
from training.segmentation import direct
from training.segmentation.methods import METHODS
from training.segmentation.train import train as train_segmenter
from training.view.train import LEARNING_RATE as VIEW_RATE
from training.view.train import train as train_view

app = typer.Typer()
_NAMES = [*METHODS, direct.NAME]


@app.command()
def segmentation(
    data: Data,
    out: Out,
    method: Annotated[str, one_of(_NAMES)] = "pyramid-self-training",
    steps: Steps = 4000,
    core_minutes: Minutes = None,
    seed: Seed = 0,
    learning_rate: float = Run.learning_rate,
    leave_out: LeaveOut = None,
    start_from: Start = None,
) -> None:
    """Train a heart and lung model, or the direct classifier."""
    run = Run(out, Budget(steps, core_minutes), seed, learning_rate, tuple(leave_out or ()))
    cases = for_training(radiographs(data), run.leave_out)
    if method == direct.NAME:
        direct.train(cases, run)
    else:
        train_segmenter(method, cases, run, Bundle.open(start_from) if start_from else None)
    print(f"The model is in {out}.")


@app.command()
def view(
    data: Data,
    out: Out,
    steps: Steps = 4000,
    core_minutes: Minutes = None,
    seed: Seed = 0,
    learning_rate: float = VIEW_RATE,
    leave_out: LeaveOut = None,
    start_from: Start = None,
    heart_lungs: HeartLungs = HEART_LUNGS,
) -> None:
    """Train the view check, and set its thresholds on the validation fold."""
    run = Run(out, Budget(steps, core_minutes), seed, learning_rate, tuple(leave_out or ()))
    start = Bundle.open(start_from) if start_from else None
    train_view(radiographs(data) + to_decline(data), run, Bundle.open(heart_lungs), start)
    print(f"The model is in {out}.")


@app.command()
def adapt(
    folder: Annotated[Path, typer.Argument(exists=True, help="Your DICOM radiographs.")],
    out: Out,
    data: Annotated[Path | None, typer.Option(help="A data folder with masks, to mix in.")] = None,
    steps: Steps = 500,
    seed: Seed = 0,
    start_from: HeartLungs = HEART_LUNGS,
) -> None:
    """Adapt the heart and lung model to your own unlabelled radiographs."""
    labelled = [case for case in for_training(radiographs(data)) if case.lungs_mask] if data else []
    run = Run(out, Budget(steps), seed, learning_rate=2e-4)
    print(adapt_to_site(folder, run, Bundle.open(start_from), labelled))
    print(f"To use it, put this in the configuration:\n\n[inference]\nmodels = ['{out.resolve()}']")


@app.command()
def compare(
    data: Data,
    out: Out,
    leave_out: Annotated[list[str], typer.Option(help="A site to measure on. Repeatable.")],
    method: Annotated[list[str] | None, one_of(_NAMES)] = None,
    core_minutes: float = 3,
    seed: Seed = 0,
) -> None:
    """Train every method for the same time, and measure each on the sites left out."""
    run = Run(out, Budget(4000, core_minutes), seed, leave_out=tuple(leave_out))
    print(compare_methods(method or _NAMES, radiographs(data), run))


@app.command()
def unseen_kinds(
    data: Data, out: Out, steps: Steps = 300, seed: Seed = 0, heart_lungs: HeartLungs = HEART_LUNGS
) -> None:
    """Measure how each kind to decline fares with a view check that never saw it."""
    run = Run(out, Budget(steps), seed, VIEW_RATE)
    print(compare_unseen_kinds(radiographs(data) + to_decline(data), run, Bundle.open(heart_lungs)))
