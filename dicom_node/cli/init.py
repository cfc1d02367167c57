from pathlib import Path
from typing import Annotated

import typer

from dicom_node.cli.options import DEFAULT_CONFIG, WRONG_CALL, exit_on

TEMPLATE = Path(__file__).with_name("dicom-node.toml")


def init(file: Annotated[Path, typer.Argument(help="Where to write it.")] = DEFAULT_CONFIG) -> None:
    """Write a commented configuration.

    Example: dicom-node init /etc/dicom-node/dicom-node.toml
    """
    with exit_on(OSError, status=WRONG_CALL):
        if file.exists():
            raise FileExistsError(f"{file} exists already and was left as it is")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(TEMPLATE.read_bytes())
    print(f"Wrote {file}. Put your PACS in it, then run: dicom-node doctor --config {file}")
