"""Comparison of a loaded model with the outputs that PyTorch gave when it was exported."""

from dataclasses import dataclass

import numpy as np

from dicom_node.inference.bundle import INPUT, REFERENCE, Bundle, InferenceError
from dicom_node.inference.model import Model

# The largest error allowed in any logit, as a share of the largest logit of that output.
TOLERANCES = {"fp32": 0.001, "fp16": 0.02}


@dataclass(frozen=True)
class Verification:
    model: str
    error: float
    tolerance: float

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance  # false for NaN

    def __str__(self) -> str:
        return (
            f"{self.model} differs from its reference outputs by {self.error:.2g} "
            f"(at most {self.tolerance:g} is allowed)"
        )


def verify(model: Model, bundle: Bundle, precision: str) -> Verification:
    try:
        with np.load(bundle.folder / REFERENCE) as file:
            reference = dict(file)
    except OSError as error:
        raise InferenceError(f"{bundle.folder} has no reference outputs: {error}") from error
    pictures = reference.pop(INPUT)
    # One at a time, as the node runs them.
    outputs = [model.run(picture[None]) for picture in pictures]
    errors = [
        abs(np.concatenate([each[name] for each in outputs]) - expected).max() / abs(expected).max()
        for name, expected in reference.items()
    ]
    return Verification(bundle.manifest.name, float(np.max(errors)), TOLERANCES[precision])
