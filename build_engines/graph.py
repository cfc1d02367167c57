"""The ONNX graph as TensorRT is to see it. TensorRT takes its precision from the graph's types."""

import os
from typing import Literal

from build_engines.library import BuildError

Precision = Literal["fp16", "fp32"]
_OPSETS = range(9, 26)  # the parser does not check this itself


def prepared(graph: bytes, precision: Precision) -> bytes:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnx
        from onnxruntime.transformers.float16 import convert_float_to_float16
        from onnxruntime.transformers.onnx_model import OnnxModel
    except ImportError as error:
        raise BuildError(f"building an engine needs the gpu extra ({error})") from error

    model = onnx.load_from_string(graph)
    for opset in model.opset_import:
        if opset.domain in ("", "ai.onnx") and opset.version not in _OPSETS:
            raise BuildError(f"TensorRT takes opsets 9 to 25, not {opset.version}")
    if precision == "fp32":
        return graph
    # Variances can be too small or too large for half precision.
    kept = ["BatchNormalization"]
    half = OnnxModel(convert_float_to_float16(model, keep_io_types=True, op_block_list=kept))
    half.topological_sort()
    return bytes(half.model.SerializeToString())
