"""The `dicom-node` command. Each command imports what it needs when it runs, to start quickly."""

from typing import Annotated

import typer

from dicom_node import __version__
from dicom_node.cli import analyze, demo, engines, init, serve, status

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for command in (demo.demo, init.init, serve.serve, analyze.analyze, status.status):
    app.command()(command)
app.add_typer(engines.app, name="engines")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"dicom-node {__version__}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """A DICOM node that measures chest radiographs. Research use, not for diagnosis."""
