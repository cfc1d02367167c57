"""Tables for people and for spreadsheets. In both, text stays text."""

import csv
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from dicom_node.api import Outcome

_MEASURED = (
    "ctr",
    "view",
    "threshold",
    "cardiomegaly",
    "borderline",
    "cardiac_diameter",
    "thoracic_diameter",
    "unit",
)


def print_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(_printable("" if cell is None else str(cell))) for cell in row))
    Console().print(table)


class OutcomeCsv:
    def __init__(self, file: TextIO) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow(["file", "status", "reason", *_MEASURED])

    def write(self, outcome: "Outcome") -> None:
        measured = outcome.cardiothoracic.as_json() if outcome.cardiothoracic else {}
        reason = outcome.reason or "; ".join(outcome.abstained.values())
        texts = (_inert(text) for text in (str(outcome.files[0]), outcome.status, reason))
        self._writer.writerow([*texts, *(measured.get(key) for key in _MEASURED)])


def _printable(text: str) -> str:
    """A terminal obeys control characters, and cannot take a file name that is not Unicode."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    return ("'" if text.startswith(("=", "+", "-", "@")) else "") + _printable(text)
