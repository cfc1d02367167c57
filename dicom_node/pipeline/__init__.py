"""Datasets to findings and result objects. The node, `analyze` and the Python API all use this."""

from dicom_node.imaging.files import read_dicom
from dicom_node.inference.bundle import InferenceError
from dicom_node.pipeline.acquisitions import CtImages, Reconstruction, Scan
from dicom_node.pipeline.examination import Examination
from dicom_node.pipeline.run import Pipeline
from dicom_node.results.source import Unreferable

__all__ = [
    "CtImages",
    "Examination",
    "InferenceError",
    "Pipeline",
    "Reconstruction",
    "Scan",
    "Unreferable",
    "read_dicom",
]
