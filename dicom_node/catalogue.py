"""The analyses that are installed. Each is an entry point: see docs/extending.md."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

GROUP = "dicom_node.analyses"
_BUILT_IN = "cardiothoracic", "covid", "pectus"


@cache
def installed() -> dict[str, EntryPoint]:
    """By name, in the order that a report gives them."""
    ours = [EntryPoint(x, f"dicom_node.analyses.{x}.analysis:load", GROUP) for x in _BUILT_IN]
    theirs = sorted(entry_points(group=GROUP), key=lambda entry: entry.name)
    return {entry.name: entry for entry in (*ours, *theirs)}
