"""Commands for the pectus excavatum models."""

from pathlib import Path
from typing import Annotated

import typer

from training.commands.options import Backbone, Data, Out, Seed, Steps
from training.loop import Budget, Run
from training.pectus.chests import chests
from training.pectus.classifier import BLOCKS, Recipe
from training.pectus.slices import site_slices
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
    steps: Steps = 2400,
    seed: Seed = 0,
    slices: Own = None,
) -> None:
    """Train the chest wall model and the slice classifier."""
    own = site_slices(slices) if slices else []
    bundles = train(chests(data), Run(out, Budget(steps), seed), Recipe(backbone, blocks), own)
    print(f"The models are in {' and '.join(str(bundle.folder) for bundle in bundles)}.")
