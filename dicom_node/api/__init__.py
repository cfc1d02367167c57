"""The Python API: paths or datasets in, typed findings out. No network and no database."""

from dicom_node.api.analyzer import Analyzer, analyze
from dicom_node.api.outcome import Outcome

__all__ = ["Analyzer", "Outcome", "analyze"]
