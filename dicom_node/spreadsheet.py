"""Findings as CSV, in which text stays text."""

import csv
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

# Each column, with the keys that lead to it in the findings' JSON.
_COLUMNS: dict[str, tuple[str, ...]] = {
    **{
        key: ("cardiothoracic", key)
        for key in ("ctr", "view", "threshold", "cardiomegaly", "borderline")
    },
    **{key: ("cardiothoracic", key) for key in ("cardiac_diameter", "thoracic_diameter", "unit")},
    **{f"covid_{key}": ("covid", key) for key in ("class", "subtype")},
    **{f"probability_{x}": ("covid", "probabilities", x) for x in ("normal", "pneumonia", "covid")},
    **{f"pectus_excavatum_{key}": ("pectus", key) for key in ("verdict", "vote")},
    **{key: ("pectus", key) for key in ("haller_index", "correction_index")},
}


class FindingsCsv:
    def __init__(self, file: TextIO, leading: Sequence[str]) -> None:
        self._writer = csv.writer(file)
        self._writer.writerow([*leading, "reason", *_COLUMNS])

    def write(self, leading: Sequence[object], findings: Mapping[str, Any]) -> None:
        abstained = "; ".join(f"{name}: {why}" for name, why in findings["abstained"].items())
        cells = [*leading, findings.get("reason") or abstained]
        cells += [_at(findings, keys) for keys in _COLUMNS.values()]
        self._writer.writerow(_inert(cell) if isinstance(cell, str) else cell for cell in cells)


def printable(text: str) -> str:
    """A terminal obeys control characters, and cannot take a file name that is not Unicode."""
    return "".join(character if character.isprintable() else "?" for character in text)


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula."""
    return ("'" if text.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(text)


def _at(value: Any, keys: Sequence[str]) -> object:
    for key in keys:
        value = (value or {}).get(key)
    return value
