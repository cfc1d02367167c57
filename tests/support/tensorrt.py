"""Strict stand-ins for TensorRT and pycuda. They prove the calling rules, and nothing of a GPU.

A broken rule fails an assertion. `Machine.failing` names the calls that fail, each in the way
that the real one does. Work is only queued until the stream is synchronised, and is then done by
ONNX Runtime, so a runner that reads early gets stale numbers.
"""

import threading
import weakref
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx

from dicom_node.inference.onnx_runtime import onnxruntime

MAGIC = b"engine"


class CudaError(Exception):
    pass


class Machine:
    def __init__(self):
        self.failing = set()
        self.builds, self.gpu_name, self.logger = 0, "Pretend GPU", None
        self.memory, self.pinned, self.queued = {}, [], []
        self.pushed = threading.local()
        self.alive = weakref.WeakSet()
        self.order_of_release = []
        self.cuda, self.trt = _driver(self), _tensorrt(self)

    def fails(self, call):
        if call in self.failing and self.logger:
            self.logger.log(self.trt.ILogger.ERROR, f"the cause of {call}")
            self.logger.log(self.trt.ILogger.ERROR, "cudaError 35")
        return call in self.failing

    def cuda_call(self, call):
        assert self.depth == 1, f"{call} needs the primary context on this thread"
        if self.fails(call):
            raise CudaError(f"{call} failed")

    @property
    def depth(self):
        return getattr(self.pushed, "depth", 0)

    def owns(self, thing):
        self.alive.add(thing)
        weakref.finalize(thing, self.order_of_release.append, type(thing).__name__)

    def assert_released(self):
        assert (self.depth, self.memory, self.queued, list(self.alive)) == (0, {}, [], [])


def _driver(machine):
    class Context:
        def push(self):
            machine.pushed.depth = machine.depth + 1

        @staticmethod
        def pop():
            assert machine.depth > 0
            machine.pushed.depth -= 1

    class Device:  # has no make_context, which would be a second context
        def __init__(self, number):
            assert initialised

        def name(self):
            return machine.gpu_name

        def compute_capability(self):
            return 9, 0

        def retain_primary_context(self):
            return Context()

    class Allocation:
        def __init__(self, size):
            machine.cuda_call("mem_alloc")
            self.address = 256 * id(self)
            machine.memory[self.address] = np.full(size // 4, np.nan, np.float32)

        def __int__(self):
            return self.address

        def free(self):
            machine.cuda_call("free")
            assert not machine.queued, "queued work may still use this memory"
            del machine.memory[self.address]

    class Stream:
        def __init__(self):
            machine.cuda_call("Stream")
            self.handle = id(self)

        def synchronize(self):
            mine = [work for handle, work in machine.queued if handle == self.handle]
            machine.queued = [each for each in machine.queued if each[0] != self.handle]
            machine.cuda_call("synchronize")
            for work in mine:
                work()

    def init():
        if machine.fails("init"):
            raise CudaError("no CUDA-capable device is detected")
        initialised.append(True)

    def pagelocked_empty(size, dtype):
        machine.cuda_call("pagelocked_empty")
        machine.pinned.append(np.full(size, np.nan, dtype))
        return machine.pinned[-1]

    def copy(call, host, device, stream, to_device):
        machine.cuda_call(call)
        assert any(host.base is pinned for pinned in machine.pinned), "the buffer is not pinned"
        assert host.flags.c_contiguous
        memory = machine.memory[int(device)][: host.size].reshape(host.shape)
        target, source = (memory, host) if to_device else (host, memory)
        machine.queued.append((stream.handle, lambda: np.copyto(target, source)))

    initialised = []
    module = ModuleType("pycuda.driver")
    vars(module).update(
        Error=CudaError,
        Context=Context,
        Device=Device,
        Stream=Stream,
        init=init,
        mem_alloc=Allocation,
        pagelocked_empty=pagelocked_empty,
        memcpy_htod_async=lambda device, host, stream: copy("htod", host, device, stream, True),
        memcpy_dtoh_async=lambda host, device, stream: copy("dtoh", host, device, stream, False),
    )
    return module


def _tensorrt(machine):
    module = ModuleType("tensorrt")
    vars(module).update(_builder(machine), **_runtime(machine))
    module.__version__, module.float32 = "11.0.0", "float32"
    module.ILogger = type("ILogger", (), {"ERROR": 1})
    module.BuilderFlag = SimpleNamespace(TF32="TF32")  # TensorRT 11 has no FP16 flag
    return module


def _use_logger(machine, logger):
    assert machine.logger in (None, logger), "a second logger would be ignored"
    machine.logger = logger


def _builder(machine):
    class Profile:
        def set_shape(self, name, least, usual, most):
            assert least <= usual <= most
            self.most = most[0]

        def __bool__(self):
            return not machine.fails("set_shape")

    class Config:
        def __init__(self):
            self.flags = {"TF32"}

        def clear_flag(self, flag):
            self.flags.remove(flag)

        def add_optimization_profile(self, profile):
            self.profile = profile
            return -1 if machine.fails("add_optimization_profile") else 0

    class Builder:
        create_builder_config, create_optimization_profile = Config, Profile

        def __init__(self, logger):
            _use_logger(machine, logger)
            if machine.fails("Builder"):
                raise TypeError("pybind11::init(): factory function returned nullptr")

        def create_network(self, flags):
            return SimpleNamespace()

        def build_serialized_network(self, network, config):
            assert not config.flags
            if machine.fails("build_serialized_network"):
                return None
            machine.builds += 1
            return memoryview(MAGIC + bytes([config.profile.most]) + network.graph)

    class OnnxParser:
        num_errors = 1

        def __init__(self, network, logger):
            self.network = network

        def parse(self, graph):
            inputs = [
                SimpleNamespace(
                    name=tensor.name,
                    shape=[axis.dim_value or -1 for axis in tensor.type.tensor_type.shape.dim],
                )
                for tensor in onnx.load_from_string(graph).graph.input
            ]
            vars(self.network).update(
                graph=graph, num_inputs=len(inputs), get_input=inputs.__getitem__
            )
            return not machine.fails("parse")

        def get_error(self, number):
            return "Plugin not found"

    return {"Builder": Builder, "OnnxParser": OnnxParser}


def _runtime(machine):
    class ExecutionContext:
        def __init__(self, session, most):
            machine.owns(self)
            self.session, self.most, self.addresses = session, most, {}
            self.input, self.shapes = session.get_inputs()[0], None

        def set_input_shape(self, name, shape):
            assert name == self.input.name
            fits = 1 <= shape[0] <= self.most and list(shape[1:]) == self.input.shape[1:]
            if machine.fails("set_input_shape") or not fits:
                return False
            outputs = self._compute(np.zeros((1, *shape[1:]), np.float32))
            self.shapes = {key: (shape[0], *value.shape[1:]) for key, value in outputs.items()}
            self.shapes[name] = shape
            return True

        def get_tensor_shape(self, name):
            return (-1,) if machine.fails("get_tensor_shape") else self.shapes[name]

        def set_tensor_address(self, name, address):
            assert type(address) is int
            assert address % 256 == 0
            self.addresses[name] = address
            return not machine.fails("set_tensor_address")

        def execute_async_v3(self, handle):
            machine.cuda_call("execute")
            assert handle, "the default stream would wait for everything else"
            tensors = {
                name: machine.memory[self.addresses[name]][: np.prod(shape)].reshape(shape)
                for name, shape in self.shapes.items()
            }

            def work():
                for name, value in self._compute(tensors[self.input.name]).items():
                    tensors[name][...] = value + 5 * ("numbers" in machine.failing)

            if machine.fails("execute_async_v3"):
                return False
            machine.queued.append((handle, work))
            return True

        def _compute(self, batch):
            names = [output.name for output in self.session.get_outputs()]
            return dict(zip(names, self.session.run(names, {self.input.name: batch}), strict=True))

    class Engine:
        def __init__(self, data):
            machine.owns(self)
            self.most, self.session = data[0], onnxruntime.InferenceSession(data[1:])

        def get_tensor_dtype(self, name):
            return "float16" if machine.fails("get_tensor_dtype") else "float32"

        def create_execution_context(self):
            machine.cuda_call("context")
            if machine.fails("create_execution_context"):
                return None
            return ExecutionContext(self.session, self.most)

    class Runtime:
        def __init__(self, logger):
            _use_logger(machine, logger)
            machine.owns(self)

        def deserialize_cuda_engine(self, data):
            machine.cuda_call("deserialize")
            if machine.fails("deserialize_cuda_engine") or not data.startswith(MAGIC):
                return None
            return Engine(data.removeprefix(MAGIC))

    return {"Runtime": Runtime}
