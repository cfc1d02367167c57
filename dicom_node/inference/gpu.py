"""The CUDA device, through pycuda."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dicom_node.inference.bundle import InferenceError


class Gpu:
    """The first visible device. Create it only in a process that will not fork."""

    def __init__(self) -> None:
        try:
            self.cuda: Any = importlib.import_module("pycuda.driver")
        except ImportError as error:
            raise InferenceError(f"pycuda cannot be imported ({error})") from error
        try:
            self.cuda.init()
            device = self.cuda.Device(0)
            self.name = "{} (sm_{}{})".format(device.name(), *device.compute_capability())
            # TensorRT works in the primary context; a context of our own would be a second one.
            self._context = device.retain_primary_context()
        except self.cuda.Error as error:
            raise InferenceError(f"no usable GPU ({error})") from error

    @contextmanager
    def current(self) -> Iterator[None]:
        """Wraps all GPU work, on any thread. pycuda aborts if a context is left pushed at exit."""
        try:
            self._context.push()
            try:
                yield
            finally:
                self.cuda.Context.pop()
        except self.cuda.Error as error:
            raise InferenceError(f"CUDA failed: {error}") from error
