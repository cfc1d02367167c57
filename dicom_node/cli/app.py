"""The `dicom-node` command. Each command imports what it needs when it runs, to start quickly."""

from collections.abc import Callable
from typing import Annotated

import typer

from dicom_node import __version__
from dicom_node.cli import analyze, demo, engines, init, serve, studies, transfer
from dicom_node.cli.doctor import doctor, token
from dicom_node.cli.interventions import erase, pause, reanalyse, resend, resume, retry
from dicom_node.cli.status import status
from dicom_node.cli.withdraw import withdraw

_PANELS: dict[str, list[Callable[..., None]]] = {
    "Set up and run": [demo.demo, init.init, doctor, serve.serve, serve.worker, token],
    "Look": [status, studies.find, studies.show, studies.audit, studies.export],
    "Change": [retry, reanalyse, resend, withdraw, pause, resume, erase],
    "Images": [analyze.analyze, transfer.send, transfer.pull],
}

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)
app.add_typer(engines.app, name="engines", rich_help_panel="Set up and run")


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
