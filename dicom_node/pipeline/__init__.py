"""Datasets to findings and result objects. The node, `analyze` and the Python API all use this."""

from dicom_node.imaging.files import read_dicom
from dicom_node.inference.bundle import InferenceError
from dicom_node.pipeline.run import Examination, Pipeline
from dicom_node.results.source import Unreferable
from dicom_node.results.warm_up import warm_up

__all__ = ["Examination", "InferenceError", "Pipeline", "Unreferable", "read_dicom", "warm_up"]
