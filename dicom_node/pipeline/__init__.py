"""Datasets to findings and result objects. The node, `analyze` and the Python API all use this."""

from dicom_node.imaging.ct.headers import HeaderReader
from dicom_node.imaging.files import read_dicom
from dicom_node.imaging.header import day, first_number
from dicom_node.inference.bundle import InferenceError
from dicom_node.pipeline.acquisitions import CtImages, Reconstruction, Scan
from dicom_node.pipeline.analyses import Choice
from dicom_node.pipeline.examination import Examination
from dicom_node.pipeline.plan import check_has_no_twin
from dicom_node.pipeline.run import Pipeline
from dicom_node.pipeline.tuning import dedicate_process
from dicom_node.results.source import Unreferable

__all__ = [
    "Choice",
    "CtImages",
    "Examination",
    "HeaderReader",
    "InferenceError",
    "Pipeline",
    "Reconstruction",
    "Scan",
    "Unreferable",
    "check_has_no_twin",
    "day",
    "dedicate_process",
    "first_number",
    "read_dicom",
]
