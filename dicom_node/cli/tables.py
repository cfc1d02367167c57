"""Tables for people and for spreadsheets. In both, text stays text."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, TextIO

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

if TYPE_CHECKING:
    from dicom_node.api import Outcome

# Each column, with the analysis and the key that it comes from.
_COLUMNS = {
    **{
        key: ("cardiothoracic", key)
        for key in ("ctr", "view", "threshold", "cardiomegaly", "borderline")
    },
    **{key: ("cardiothoracic", key) for key in ("cardiac_diameter", "thoracic_diameter", "unit")},
    **{f"covid_{key}": ("covid", key) for key in ("class", "subtype")},
    **{f"probability_{key}": ("probabilities", key) for key in ("normal", "pneumonia", "covid")},
    **{f"pectus_excavatum_{key}": ("pectus", key) for key in ("verdict", "vote")},
    **{key: ("pectus", key) for key in ("haller_index", "correction_index")},
}


def name_of(outcome: "Outcome") -> str:
    first, *others = outcome.files
    return f"{first} and {len(others)} more" if others else str(first)


def print_table(headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(_printable("" if cell is None else str(cell))) for cell in row))
    Console().print(table)


class OutcomeCsv:
    def __init__(self, file: TextIO) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow(["file", "status", "reason", *_COLUMNS])

    def write(self, outcome: "Outcome") -> None:
        answers = outcome.findings.answers if outcome.findings else ()
        found: dict[str, Mapping[str, object]] = {a.analysis: a.as_json() or {} for a in answers}
        found["probabilities"] = outcome.covid.probabilities if outcome.covid else {}
        reason = outcome.reason or "; ".join(f"{k}: {v}" for k, v in outcome.abstained.items())
        texts = (_inert(text) for text in (name_of(outcome), outcome.status, reason))
        values = (found.get(analysis, {}).get(key) for analysis, key in _COLUMNS.values())
        self._writer.writerow([*texts, *values])


def _printable(text: str) -> str:
    """A terminal obeys control characters, and cannot take a file name that is not Unicode."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    return ("'" if text.startswith(("=", "+", "-", "@")) else "") + _printable(text)
