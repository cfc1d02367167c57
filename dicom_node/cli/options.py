"""The options that commands share, and how a command gives up."""

import json
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from dicom_node.config import Config

FAILED, WRONG_CALL = 1, 2
DEFAULT_CONFIG = Path("dicom-node.toml")

ConfigFile = Annotated[Path, typer.Option("--config", "-c", help="The configuration file.")]
OptionalConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config", "-c", help=f"The configuration file. Default: {DEFAULT_CONFIG}, if it exists."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def exit_on(*expected: type[Exception], status: int = FAILED) -> Iterator[None]:
    try:
        yield
    except expected as error:
        print(f"error: {error}", file=sys.stderr)
        raise typer.Exit(status) from error


def print_json(value: object) -> None:
    print(json.dumps(value, default=vars))


def configuration(path: Path | None) -> "Config":
    from dicom_node.config import ConfigError, load_config

    if path is None and DEFAULT_CONFIG.exists():
        path = DEFAULT_CONFIG
    with exit_on(ConfigError, status=WRONG_CALL), warnings.catch_warnings(record=True) as ignored:
        config = load_config(path)
    for warning in ignored:
        print(f"warning: {warning.message}", file=sys.stderr)
    return config
