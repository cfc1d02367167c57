"""What the commands on the ledger share: the options that pick studies, and the way in."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dicom_node.cli.logs import silence_libraries
from dicom_node.cli.options import WRONG_CALL, configuration, exit_on

if TYPE_CHECKING:
    from dicom_node.operations.admin import Admin
    from dicom_node.operations.selection import Selection

_DAY: dict[str, Any] = {"formats": ["%Y-%m-%d", "%Y%m%d"], "metavar": "YYYY-MM-DD"}
Accession = Annotated[str | None, typer.Option("--accession", "-a", help="An accession number.")]
Patient = Annotated[str | None, typer.Option("--patient", "-p", help="A patient ID.")]
Study = Annotated[str | None, typer.Option(help="The node's number for a study, or its UID.")]
Since = Annotated[datetime | None, typer.Option(help="The first day.", **_DAY)]
Until = Annotated[datetime | None, typer.Option(help="The last day.", **_DAY)]
Limit = Annotated[int, typer.Option(min=1, max=10_000, help="Show at most the latest so many.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def selected(
    accession: str | None = None,
    patient: str | None = None,
    study: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    **more: Any,
) -> "Selection":
    from dicom_node.operations.admin import CannotDo
    from dicom_node.operations.selection import Selection

    first, last = (day.date() if day else None for day in (since, until))
    with exit_on(CannotDo, status=WRONG_CALL):
        return Selection(accession, patient, study, since=first, until=last, **more)


@contextmanager
def administering(config: Path) -> Iterator["Admin"]:
    settings = configuration(config)

    from dicom_node.ledger.database import LedgerError
    from dicom_node.operations.admin import CannotDo, as_admin

    silence_libraries()
    os.umask(0o077)
    with exit_on(LedgerError, CannotDo, OSError), as_admin(settings, _user()) as admin:
        yield admin


def _user() -> str:
    name = str(os.getuid())  # a container's user may have no name
    with suppress(KeyError):
        name = pwd.getpwuid(os.getuid()).pw_name
    behind = os.environ.get("SUDO_USER")
    return f"{behind} as {name}" if behind else name
