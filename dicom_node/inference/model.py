"""The interface that both back ends give a model."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from dicom_node.inference.bundle import Manifest

Tensor = NDArray[np.float32]


class Model(Protocol):
    manifest: Manifest

    def run(self, batch: Tensor) -> dict[str, Tensor]:
        """Outputs by name. The caller owns them. Raises `InferenceError`."""

    def close(self) -> None: ...
