"""The GPU benchmark's own code, on the CPU, so that it is ready on the day that there is a GPU."""

from contextlib import closing

from dicom_node.config import Inference
from dicom_node.inference.backend import load_backend
from tests.benchmarks.gpu import compared


def test_every_shipped_model_has_a_twin_in_eager_pytorch():
    with closing(load_backend(Inference(backend="onnxruntime"))) as backend:
        report = compared(backend, "cpu", repeats=1)
    assert all(f"| {name}, batch of 32 |" in report for name in backend.models)
    assert report.endswith("The CTR differs from FP32's by 0.0000.\n")
