"""The options that commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from dicom_node.inference.bundle import SHIPPED

HEART_LUNGS = SHIPPED / "heart-lungs"

Data = Annotated[Path, typer.Option(exists=True, help="The data folder: see docs/training.md.")]
Out = Annotated[
    Path, typer.Option(help="The folder for checkpoint and model. A run in it resumes.")
]
Steps = Annotated[int, typer.Option(min=1, help="How long to train.")]
Minutes = Annotated[
    float | None, typer.Option(min=0.001, help="Processor time, in place of steps.")
]
Seed = Annotated[int, typer.Option(min=0)]
LeaveOut = Annotated[
    list[str] | None, typer.Option(help="A site to keep out entirely. Repeatable.")
]
Start = Annotated[Path | None, typer.Option(help="A model folder to train further.")]
HeartLungs = Annotated[Path, typer.Option(help="The heart and lung model to use.")]


Backbone = Annotated[str, typer.Option(help="Any convolutional model of timm.")]
Folds = Annotated[int, typer.Option(min=2)]
Report = Annotated[Path, typer.Option(help="The folder for tables and pictures.")]
Models = Annotated[list[Path] | None, typer.Option(help="In place of a shipped one. Repeatable.")]


def one_of(names: Sequence[str]) -> Any:
    def check(chosen: str | list[str] | None) -> str | list[str] | None:
        if unknown := set([chosen] if isinstance(chosen, str) else chosen or ()) - set(names):
            raise typer.BadParameter(f"{', '.join(unknown)}: choose from {', '.join(names)}")
        return chosen

    return typer.Option(callback=check, help=", ".join(names))
