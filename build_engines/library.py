"""The installed TensorRT, and the one logger that it allows a process."""

import importlib
from collections import deque
from functools import cache
from typing import Any


class BuildError(Exception):
    """TensorRT is missing, or cannot make an engine."""


class Library:
    def __init__(self, trt: Any) -> None:
        self.trt = trt
        self.is_rtx = trt.__name__ == "tensorrt_rtx"
        self.name = f"{'TensorRT-RTX' if self.is_rtx else 'TensorRT'} {trt.__version__}"
        errors = self._errors = deque[str](maxlen=100)  # TensorRT logs from its own threads

        class Logger(trt.ILogger):  # type: ignore[misc]
            def log(self, severity: Any, message: str) -> None:
                if int(severity) <= int(trt.ILogger.ERROR):
                    errors.append(message)

        self.logger = Logger()

    def failure(self, what: str) -> str:
        """`what`, with every error logged since the last call: the last is seldom the cause."""
        errors = [self._errors.popleft() for _ in range(len(self._errors))]
        return "; ".join([what, *dict.fromkeys(errors)])


@cache
def load_library() -> Library:
    causes = []
    for module in ("tensorrt", "tensorrt_rtx"):
        try:
            return Library(importlib.import_module(module))
        except (ImportError, OSError) as error:
            causes.append(str(error))
    raise BuildError(f"TensorRT cannot be imported ({'; '.join(causes)})")
