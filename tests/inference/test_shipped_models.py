import sys

import pytest

from dicom_node.inference.bundle import SHIPPED, bundles
from tests.support.programs import run


@pytest.mark.parametrize("bundle", bundles(), ids=lambda bundle: bundle.manifest.name)
def test_the_card_describes_these_very_weights(bundle):
    assert bundle.manifest.version in (bundle.folder / "README.md").read_text()
    assert bundle.graph()


def test_the_models_stay_below_40_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 40e6


def test_telemetry_is_off_before_onnx_runtime_loads():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(lambda event, arguments: event == "import" and arguments[0] == "onnxruntime"
    and print(os.environ.get("ORT_DISABLE_TELEMETRY")))
import dicom_node.api
"""
    assert run(sys.executable, "-c", script).stdout == "1\n"
