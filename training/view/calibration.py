"""The view model's thresholds."""

from collections.abc import Sequence

import numpy as np

from dicom_node.analyses.view.pixels import read
from dicom_node.imaging.border import without_border
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.data.cases import ADULT_FRONTAL, Case
from training.export import write_manifest

_ADULTS_DECLINED = 0.015
_ADULTS_DECLINED_AGAINST_HEADER = 0.1
_PROJECTION_ACCURACY = 0.985
_LEAST_PROJECTION_MARGIN = 2.0


def calibrated(bundle: Bundle, validation: Sequence[Case]) -> Bundle:
    """Draw the line close round the adult frontals.

    Pictures to decline set nothing: they are few, and hospitals send kinds that are not among them.
    """
    model = OnnxRuntimeModel(bundle)
    adults = [case for case in validation if case.kind == ADULT_FRONTAL]
    readings = [read(model, without_border(case.picture())) for case in adults]
    odds = [reading.adult_frontal for reading in readings]
    towards_truth = np.array(
        [r.ap if c.view == "AP" else -r.ap for c, r in zip(adults, readings, strict=True) if c.view]
    )
    margin = _LEAST_PROJECTION_MARGIN
    while (towards_truth <= -margin).sum() > (1 - _PROJECTION_ACCURACY) * (
        abs(towards_truth) >= margin
    ).sum():
        margin += 0.25
    thresholds = {
        "adult_frontal": max(float(np.quantile(odds, _ADULTS_DECLINED)), 0),
        "adult_frontal_against_header": float(np.quantile(odds, _ADULTS_DECLINED_AGAINST_HEADER)),
        "projection": margin,
        "cut_off": 2.0,
    }
    rounded = {name: round(value, 2) for name, value in thresholds.items()}
    manifest = bundle.manifest.model_copy(update={"thresholds": rounded})
    return write_manifest(Bundle(bundle.folder, manifest))
