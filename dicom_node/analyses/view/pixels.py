"""What the view model reads from the pixels alone."""

from dataclasses import dataclass

import numpy as np

from dicom_node.analyses.prediction import predict
from dicom_node.imaging.picture import Picture
from dicom_node.inference.model import Model

OUTPUTS = {
    "kind": ["adult_frontal", "child", "lateral", "other"],
    "quarter_turns": ["0", "1", "2", "3"],  # anticlockwise, away from upright
    "flags": ["inverted", "cut_off", "ap"],
}


@dataclass(frozen=True)
class Reading:
    """The floats are log odds."""

    adult_frontal: float
    otherwise: str  # the likeliest of the other kinds
    quarter_turns: int
    inverted: bool
    cut_off: float
    ap: float

    @property
    def needs_correction(self) -> bool:
        return self.quarter_turns != 0 or self.inverted


def read(model: Model, picture: Picture) -> Reading:
    logits = predict(model, picture)
    adult, others = logits["kind"][0], logits["kind"][1:]
    inverted, cut_off, ap = logits["flags"].tolist()
    return Reading(
        adult_frontal=float(adult - np.logaddexp.reduce(others)),
        otherwise=OUTPUTS["kind"][1 + int(others.argmax())],
        quarter_turns=int(logits["quarter_turns"].argmax()),
        inverted=inverted > 0,
        cut_off=cut_off,
        ap=ap,
    )
