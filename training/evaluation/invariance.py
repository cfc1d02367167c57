"""How far the CTR moves when the same picture arrives in another form."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from tqdm import tqdm

from dicom_node.findings import Cardiothoracic
from dicom_node.pipeline import Pipeline
from training.data.cases import read_grey
from training.data.dicom import as_radiograph
from training.evaluation.statistics import share
from training.evaluation.trials import Trial, examine

Grey = NDArray[np.uint8]


def _rescaled(grey: Grey, factor: float) -> Dataset:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    resized = cv2.resize(grey, None, fx=factor, fy=factor, interpolation=method)
    return as_radiograph(np.asarray(resized, np.uint8))


def _windowed(grey: Grey) -> Dataset:
    low, high = np.quantile(grey, [0.05, 0.95])
    return as_radiograph((np.clip((grey - low) / (high - low), 0, 1) ** 1.4 * 255).astype(np.uint8))


FORMS: dict[str, Callable[[Grey], Dataset]] = {
    "MONOCHROME1": lambda grey: as_radiograph(~grey, PhotometricInterpretation="MONOCHROME1"),
    "Scaled by 0.7": lambda grey: _rescaled(grey, 0.7),
    "Scaled by 3": lambda grey: _rescaled(grey, 3),
    "Black border": lambda grey: as_radiograph(np.pad(grey, ((30, 90), (80, 50)))),
    "White border": lambda grey: as_radiograph(np.pad(grey, 60, constant_values=255)),
    "Another window in the header": lambda grey: as_radiograph(
        grey, WindowCenter=90, WindowWidth=99
    ),
    "Another window and gamma in the pixels": _windowed,
    "A negative that the header does not declare": lambda grey: as_radiograph(~grey),
    "Turned by 90 degrees": lambda grey: as_radiograph(np.rot90(grey)),
    "Upside down": lambda grey: as_radiograph(np.rot90(grey, 2)),
}


def invariance_rows(pipeline: Pipeline, trials: Sequence[Trial]) -> dict[str, dict[str, str]]:
    originals = [(read_grey(t.case.image), t.finding.ctr) for t in trials if t.finding]
    rows = {}
    for name, form in tqdm(FORMS.items(), "other forms", leave=False):
        findings = [
            (examine(pipeline, form(grey))[0].of(Cardiothoracic), ctr) for grey, ctr in originals
        ]
        moves = [abs(finding.ctr - ctr) for finding, ctr in findings if finding]
        rows[name] = {
            "Still given a CTR": share([finding is not None for finding, _ in findings]),
            "Moved at most 0.01": share([move <= 0.01 for move in moves]),
            "Mean move": f"{np.mean(moves):.4f}" if moves else "",
            "Largest move": f"{max(moves):.4f}" if moves else "",
        }
    return rows
