"""A DICOM node that measures chest radiographs and CT. For the Python API, see docs/python.md."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dicom_node.api import Analyzer, Outcome, analyze

__all__ = ["Analyzer", "Outcome", "analyze"]
__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    # Imported on first use, so that `dicom-node --help` and `status` start quickly.
    if name in __all__:
        return getattr(importlib.import_module("dicom_node.api"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
