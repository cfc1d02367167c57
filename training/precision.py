"""Mixed precision, which about halves the time of a training step where the hardware has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode


@contextmanager
def mixed_precision(device: torch.device) -> Iterator[None]:
    if device.type == "cuda":
        with torch.autocast("cuda", torch.bfloat16, torch.cuda.is_bf16_supported(False)):
            yield
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
        with torch.autocast("cpu", torch.bfloat16, native), _DepthwiseInFloat32():
            yield


class _DepthwiseInFloat32(TorchFunctionMode):
    """On a CPU, a depthwise convolution's gradient is ten times slower in bfloat16."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and args[1].shape[1] == 1 and args[0].shape[1] > 1:
            maps: Tensor = args[0]
            with torch.autocast("cpu", enabled=False):
                return func(maps.float(), *args[1:], **(kwargs or {}))
        return func(*args, **(kwargs or {}))
