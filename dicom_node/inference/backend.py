"""The choice of back end. No model is used before it has reproduced its reference outputs."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from build_engines.cache import EngineCache
from build_engines.library import BuildError, load_library
from dicom_node.config import Inference
from dicom_node.inference.bundle import Bundle, InferenceError, bundles
from dicom_node.inference.gpu import Gpu
from dicom_node.inference.model import Model
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from dicom_node.inference.tensorrt import TensorRTModel
from dicom_node.inference.verification import Verification, verify


class WrongOutputs(InferenceError):
    """A back end runs, but does not give the reference outputs."""


@dataclass(frozen=True)
class Backend:
    name: str
    reason: str
    bundles: dict[str, Bundle]
    models: dict[str, Model]
    verifications: tuple[Verification, ...]
    distrusted_tensorrt: bool = False

    @property
    def is_on_gpu(self) -> bool:
        return any(isinstance(model, TensorRTModel) for model in self.models.values())

    def __str__(self) -> str:
        return f"{self.name}, because {self.reason}"

    def close(self) -> None:
        for model in self.models.values():
            model.close()


def load_backend(settings: Inference) -> Backend:
    chosen = {bundle.manifest.name: bundle for bundle in bundles(settings.models)}
    reason, distrusted = "the configuration asks for it", False
    if settings.backend != "onnxruntime":
        try:
            return _tensorrt(chosen, settings)
        except (BuildError, InferenceError) as error:
            if settings.backend == "tensorrt":
                raise InferenceError(f"the configuration demands TensorRT, but {error}") from error
            reason, distrusted = f"TensorRT is not usable: {error}", isinstance(error, WrongOutputs)
    models = _verified(chosen, OnnxRuntimeModel, "fp32")
    return Backend("ONNX Runtime on the CPU", reason, chosen, *models, distrusted)


def _tensorrt(chosen: dict[str, Bundle], settings: Inference) -> Backend:
    gpu = Gpu()  # first, because finding that there is none is quicker than loading TensorRT
    cache = EngineCache(settings.cache_dir, load_library(), gpu.name, settings.precision)
    models = _verified(chosen, lambda bundle: TensorRTModel(bundle, cache, gpu), settings.precision)
    name = f"{cache.library.name} in {settings.precision.upper()} on {gpu.name}"
    return Backend(name, "its engines load and give the reference outputs", chosen, *models)


def _verified(
    chosen: dict[str, Bundle], load: Callable[[Bundle], Model], precision: str
) -> tuple[dict[str, Model], tuple[Verification, ...]]:
    models, verifications = {}, []
    with ExitStack() as on_failure:
        for name, bundle in chosen.items():
            models[name] = model = load(bundle)
            on_failure.callback(model.close)
            verifications.append(verify(model, bundle, precision))
            if not verifications[-1].passed:
                raise WrongOutputs(str(verifications[-1]))
        on_failure.pop_all()
    return models, tuple(verifications)
