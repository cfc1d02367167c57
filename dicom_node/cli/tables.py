"""Tables for people, in which text stays text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dicom_node.spreadsheet import printable

if TYPE_CHECKING:
    from dicom_node.api import Outcome


def name_of(outcome: "Outcome") -> str:
    first, *others = outcome.files
    return f"{first} and {len(others)} more" if others else str(first)


def print_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(printable("" if cell is None else str(cell))) for cell in row))
    Console().print(table)
