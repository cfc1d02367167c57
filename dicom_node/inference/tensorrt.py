"""The GPU back end. TensorRT reports most failures as return values, so each one is checked."""

import math
import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from build_engines.builder import MAX_BATCH
from build_engines.cache import EngineCache
from dicom_node.inference.bundle import INPUT, Bundle, InferenceError
from dicom_node.inference.gpu import Gpu
from dicom_node.inference.model import Tensor


@dataclass(frozen=True, eq=False)
class _Buffer:
    """Room for one tensor at the largest batch."""

    host: Tensor  # pinned, as asynchronous copies need
    device: Any

    def holding(self, shape: tuple[int, ...]) -> Tensor:
        """The size of the host array decides how much is copied."""
        return self.host[: math.prod(shape)].reshape(shape)


class TensorRTModel:
    def __init__(self, bundle: Bundle, cache: EngineCache, gpu: Gpu) -> None:
        self.manifest = bundle.manifest
        self._gpu, self._library = gpu, cache.library
        self._lock = threading.Lock()  # one execution context serves one request at a time
        self._buffers: dict[str, _Buffer] = {}
        self._runtime: Any = None
        self._engine: Any = None
        self._context: Any = None
        self._stream: Any = None
        try:
            with gpu.current():
                self._load(bundle, cache)
                self._allocate()
        except InferenceError:
            self.close()
            raise

    def _load(self, bundle: Bundle, cache: EngineCache) -> None:
        self._runtime = self._library.trt.Runtime(self._library.logger)
        for rebuild in (False, True):
            path = cache.engine(self.manifest.name, bundle.graph(), rebuild=rebuild)
            self._engine = self._runtime.deserialize_cuda_engine(path.read_bytes())
            if self._engine is not None:
                break
        self._check(self._engine is not None, "the engine does not load")
        self._context = self._engine.create_execution_context()
        self._check(self._context is not None, "no execution context could be created")

    def _allocate(self) -> None:
        cuda = self._gpu.cuda
        self._stream = cuda.Stream()
        self._set_shape((MAX_BATCH, 1, self.manifest.size, self.manifest.size))
        for name in (INPUT, *self.manifest.outputs):
            # An address carries no type or size, so nothing else would notice a mismatch.
            is_float = self._engine.get_tensor_dtype(name) == self._library.trt.float32
            self._check(is_float, f"{name} is not float32")
            shape = tuple(self._context.get_tensor_shape(name))
            self._check(min(shape, default=0) > 0, f"{name} has no fixed shape")
            host = cuda.pagelocked_empty(math.prod(shape), np.float32)
            self._buffers[name] = buffer = _Buffer(host, cuda.mem_alloc(host.nbytes))
            bound = self._context.set_tensor_address(name, int(buffer.device))
            self._check(bound, f"the address of {name} was refused")

    def run(self, batch: Tensor) -> dict[str, Tensor]:
        cuda = self._gpu.cuda
        with self._lock, self._gpu.current():
            self._set_shape(batch.shape)
            staged = self._buffers[INPUT].holding(batch.shape)
            staged[...] = batch
            outputs = {
                name: self._buffers[name].holding(tuple(self._context.get_tensor_shape(name)))
                for name in self.manifest.outputs
            }
            try:
                cuda.memcpy_htod_async(self._buffers[INPUT].device, staged, self._stream)
                self._check(self._context.execute_async_v3(self._stream.handle), "it did not run")
                for name, output in outputs.items():
                    cuda.memcpy_dtoh_async(output, self._buffers[name].device, self._stream)
            finally:
                # Whatever was queued owns the buffers until now, and a fault may surface only here.
                self._stream.synchronize()
            return {name: output.copy() for name, output in outputs.items()}

    def close(self) -> None:
        with self._lock, self._gpu.current():
            # Each is released before its owner.
            self._context = None
            self._engine = None
            self._runtime = None
            while self._buffers:
                self._buffers.popitem()[1].device.free()
            self._stream = None

    def _set_shape(self, shape: tuple[int, ...]) -> None:
        self._check(self._context.set_input_shape(INPUT, shape), f"the shape {shape} was refused")

    def _check(self, succeeded: bool, problem: str) -> None:
        if not succeeded:
            raise InferenceError(self._library.failure(f"{self.manifest.name}: {problem}"))
