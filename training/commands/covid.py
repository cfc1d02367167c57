"""Commands for the COVID-19 model."""

from typing import Annotated

import typer

from dicom_node.inference.bundle import Bundle
from training.commands.options import (
    HEART_LUNGS,
    Backbone,
    Data,
    HeartLungs,
    LeaveOut,
    Out,
    Seed,
    Steps,
)
from training.covid.image_branch import LEARNING_RATE, Recipe
from training.covid.train import train
from training.data.cases import radiographs
from training.loop import Budget, Run

app = typer.Typer()


@app.command()
def covid(
    data: Data,
    out: Out,
    backbone: Backbone = Recipe.backbone,
    steps: Steps = 900,
    folds: Annotated[int, typer.Option(min=2, help="Inner folds.")] = 2,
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
