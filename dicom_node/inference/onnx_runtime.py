"""The CPU back end."""

import os

from dicom_node.inference.bundle import INPUT, Bundle, InferenceError
from dicom_node.inference.model import Tensor

# The library reads this as it loads; its API switch can come after the first event is sent.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime


class OnnxRuntimeModel:
    def __init__(self, bundle: Bundle) -> None:
        options = onnxruntime.SessionOptions()
        # Parallel work comes from worker processes; threads would only compete with them.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # the models then share one heap
        self.manifest = bundle.manifest
        self._session = onnxruntime.InferenceSession(
            bundle.graph(), options, providers=["CPUExecutionProvider"]
        )

    def run(self, batch: Tensor) -> dict[str, Tensor]:
        names = list(self.manifest.outputs)
        try:
            return dict(zip(names, self._session.run(names, {INPUT: batch}), strict=True))
        except Exception as error:  # its exceptions have no base of their own
            raise InferenceError(f"{self.manifest.name} failed: {error}") from error

    def close(self) -> None:
        del self._session
