"""Commands for the COVID-19 model."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from dicom_node.inference.bundle import SHIPPED, Bundle
from training.commands.options import (
    HEART_LUNGS,
    Backbone,
    Data,
    HeartLungs,
    LeaveOut,
    Models,
    Out,
    Report,
    Seed,
    Steps,
    one_of,
)
from training.covid.chests import find_lungs
from training.covid.image_branch import LEARNING_RATE, Recipe
from training.covid.train import train
from training.data.cases import radiographs
from training.evaluation.covid.comparison import BIN_WIDTHS, OPTIONS, compare
from training.evaluation.covid.inspection import inspect
from training.evaluation.covid.report import evaluate
from training.evaluation.trials import pipeline_with
from training.loop import Budget, Run

app = typer.Typer()


@app.command()
def covid(
    data: Data,
    out: Out,
    backbone: Backbone = Recipe.backbone,
    steps: Steps = 2000,
    folds: Annotated[int, typer.Option(min=2, help="Inner folds.")] = 3,
    seed: Seed = 0,
    leave_out: LeaveOut = None,
    balance_subtypes: bool = Recipe.balance_subtypes,
    generated: Annotated[int, typer.Option(min=0, help="Pictures from a GAN.")] = Recipe.generated,
    super_resolution: bool = Recipe.super_resolution,
    second_bin_width: bool = Recipe.second_bin_width,
    heart_lungs: HeartLungs = HEART_LUNGS,
) -> None:
    """Train both COVID-19 branches, their fusion, the operating point and the subtypes."""
    run = Run(out, Budget(steps), seed, LEARNING_RATE, tuple(leave_out or ()))
    recipe = Recipe(
        backbone,
        balance_subtypes=balance_subtypes,
        generated=generated,
        super_resolution=super_resolution,
        second_bin_width=second_bin_width,
    )
    train(radiographs(data), run, recipe, Bundle.open(heart_lungs), folds)
    print(f"The model is in {out}.")


@app.command()
def evaluate_covid(data: Data, out: Report, model: Models = None) -> None:
    """Measure the COVID-19 analysis through the whole pipeline, on patients kept out."""
    with closing(pipeline_with(model or ())) as pipeline:
        print(evaluate(pipeline, radiographs(data), out))


@app.command()
def inspect_covid(
    data: Data, out: Report, model: Path = SHIPPED / "covid", heart_lungs: HeartLungs = HEART_LUNGS
) -> None:
    """Measure how far features and subtypes follow the source, and draw what is attended to."""
    chests = find_lungs(radiographs(data), Bundle.open(heart_lungs), out)
    print(inspect(Bundle.open(model), chests, Run(out, Budget(900))))


@app.command()
def compare_covid(
    data: Data,
    out: Out,
    option: Annotated[list[str] | None, one_of([*OPTIONS, *BIN_WIDTHS])] = None,
    steps: Steps = 120,
    heart_lungs: HeartLungs = HEART_LUNGS,
) -> None:
    """Train with each option for as many steps, and measure on the validation fold."""
    run = Run(out, Budget(steps), learning_rate=LEARNING_RATE)
    print(
        compare(option or [*OPTIONS, *BIN_WIDTHS], radiographs(data), run, Bundle.open(heart_lungs))
    )
