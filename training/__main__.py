"""`python -m training`: train, adapt and evaluate the node's models."""

import shutil
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from dicom_node.inference.bundle import (
    GRAPH,
    MANIFEST,
    REFERENCE,
    SHIPPED,
    TABLES,
    Bundle,
    InferenceError,
)
from training.commands import cardiothoracic, covid, pectus
from training.commands.options import Data, Models, Report
from training.data.cases import DataError, radiographs, to_decline
from training.evaluation import report
from training.evaluation.trials import pipeline_with

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for commands in (cardiothoracic, covid, pectus):
    app.add_typer(commands.app)


@app.command()
def evaluate(data: Data, out: Report, model: Models = None) -> None:
    """Measure the CTR and the view check through the whole pipeline, on patients kept out."""
    with closing(pipeline_with(model or ())) as pipeline:
        print(report.evaluate(pipeline, radiographs(data) + to_decline(data), out))


@app.command()
def ship(folder: Annotated[Path, typer.Argument(help="A trained model's folder.")]) -> None:
    """Copy a model into engines/. Its model card is then yours to rewrite."""
    target = SHIPPED / Bundle.open(folder).manifest.name
    target.mkdir(exist_ok=True)
    for name in (GRAPH, MANIFEST, REFERENCE, TABLES):
        if (folder / name).exists():
            shutil.copyfile(folder / name, target / name)
    print(f"Copied to {target}.")


if __name__ == "__main__":
    try:
        app(prog_name="python -m training")
    except (DataError, InferenceError, OSError) as error:
        sys.exit(f"error: {error}")
