"""TensorRT-RTX builds without a GPU. That proves that a model compiles, not what it computes."""

import importlib.util
from pathlib import Path

import onnx
import pytest

from build_engines.graph import prepared
from build_engines.library import BuildError
from dicom_node.inference.bundle import GRAPH, bundles
from tests.support.programs import dicom_node, missing


@pytest.mark.parametrize(("precision", "least_share"), [("fp16", 0.3), ("fp32", 0.6)])
def test_every_shipped_model_builds(precision, least_share, monkeypatch):
    if not importlib.util.find_spec("tensorrt_rtx"):
        missing("TensorRT-RTX is not installed: pip install tensorrt-rtx-cu13")
    monkeypatch.setenv("DICOM_NODE_INFERENCE__PRECISION", precision)
    process = dicom_node("engines", "build")
    assert process.returncode == 0, process.stderr
    for bundle in bundles():
        (engine,) = Path(".cache/dicom-node").glob(f"{bundle.manifest.name}-{precision}-*.engine")
        assert engine.stat().st_size > least_share * (bundle.folder / GRAPH).stat().st_size


def test_an_opset_that_the_parser_would_let_through_is_refused():
    model = onnx.load_from_string(bundles()[0].graph())
    model.opset_import[0].version = 26
    with pytest.raises(BuildError, match="not 26"):
        prepared(model.SerializeToString(), "fp32")
