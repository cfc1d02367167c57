import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from typer.testing import CliRunner

from build_engines.library import load_library
from dicom_node import Analyzer
from dicom_node.cli.app import app
from dicom_node.config import Config, Inference
from dicom_node.inference import backend
from dicom_node.inference.backend import load_backend
from dicom_node.inference.bundle import SHIPPED, Bundle, InferenceError
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from tests.support.images import chest
from tests.support.tensorrt import Machine

VIEW = Bundle.open(SHIPPED / "view")
FAILURES = {
    "init": "no usable GPU",
    "Builder": "cannot start",
    "parse": "Plugin not found",
    "set_shape": "input shapes were refused",
    "add_optimization_profile": "input shapes were refused",
    "build_serialized_network": "the cause of build_serialized_network",
    "deserialize_cuda_engine": "the cause of deserialize_cuda_engine",
    "create_execution_context": "no execution context",
    "Stream": "Stream failed",
    "set_input_shape": "was refused",
    "get_tensor_dtype": "not float32",
    "get_tensor_shape": "no fixed shape",
    "pagelocked_empty": "pagelocked_empty failed",
    "mem_alloc": "mem_alloc failed",
    "set_tensor_address": "address of picture was refused",
    "htod": "htod failed",
    "execute_async_v3": "it did not run",
    "dtoh": "dtoh failed",
    "synchronize": "synchronize failed",
    "numbers": "differs from its reference outputs",
}


@pytest.fixture
def machine(monkeypatch):
    pretend = Machine()
    monkeypatch.setitem(sys.modules, "tensorrt", pretend.trt)
    monkeypatch.setitem(sys.modules, "pycuda.driver", pretend.cuda)
    load_library.cache_clear()
    yield pretend
    load_library.cache_clear()
    gc.collect()
    pretend.assert_released()


@pytest.fixture
def one_model(monkeypatch):
    monkeypatch.setattr(backend, "bundles", lambda _: [VIEW])


def load(**settings):
    return closing(load_backend(Inference(precision="fp32", **settings)))


def test_every_model_in_half_precision_gives_the_cpus_findings(machine, usual):
    with Analyzer(Config()) as analyzer:
        assert analyzer.backend.startswith(
            "TensorRT 11.0.0 in FP16 on Pretend GPU (sm_90), because"
        )
        assert analyzer.analyze(chest()).cardiothoracic.ctr == pytest.approx(usual.ctr, abs=0.002)


def test_batches_from_many_threads_each_get_their_own_answer(machine, one_model):
    size, rng = VIEW.manifest.size, np.random.default_rng(0)
    batches = [rng.random((count, 1, size, size), np.float32) for count in (3, 1, 32, 2)]
    with load() as loaded, ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(loaded.models["view"].run, batches))
        with pytest.raises(InferenceError, match="was refused"):
            loaded.models["view"].run(np.zeros((33, 1, size, size), np.float32))
    for batch, answer in zip(batches, answers, strict=True):
        assert np.allclose(answer["kind"], OnnxRuntimeModel(VIEW).run(batch)["kind"], atol=1e-3)
    assert machine.order_of_release == ["ExecutionContext", "Engine", "Runtime"]


@pytest.mark.parametrize("call", FAILURES)
def test_a_failure_falls_back_visibly_or_stops(call, machine, one_model):
    machine.failing = {call}
    with load() as loaded:
        assert loaded.name == "ONNX Runtime on the CPU"
        assert FAILURES[call] in loaded.reason
    with pytest.raises(InferenceError, match=f"demands TensorRT, but .*{FAILURES[call]}"):
        load(backend="tensorrt")


def test_engines_verify_fails_on_wrong_numbers(machine, one_model):
    assert CliRunner().invoke(app, ["engines", "verify"]).exit_code == 0
    machine.failing = {"numbers"}
    result = CliRunner().invoke(app, ["engines", "verify"])
    assert result.exit_code == 1
    assert "TensorRT is not usable: view differs" in result.stdout


def test_an_engine_is_rebuilt_only_if_it_is_damaged_or_for_another_gpu(machine, one_model):
    def builds_after_loading():
        with load(backend="tensorrt"):
            return machine.builds

    assert builds_after_loading() == builds_after_loading() == 1
    (engine,) = Inference().cache_dir.glob("*.engine")
    engine.write_bytes(b"damaged")
    assert builds_after_loading() == 2
    machine.gpu_name = "Another GPU"
    assert builds_after_loading() == 3


def test_no_engine_is_loaded_from_a_cache_that_others_can_write_to(machine, one_model, tmp_path):
    tmp_path.chmod(0o777)
    with load(cache_dir=tmp_path) as loaded:
        assert "others can write" in loaded.reason
