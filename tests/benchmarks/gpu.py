"""TensorRT in FP16 against eager PyTorch in FP16, each from host memory and back."""

from contextlib import closing
from functools import partial

import numpy as np

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.cardiothoracic.measurement import measure
from dicom_node.config import Inference
from dicom_node.imaging.picture import Picture
from dicom_node.inference.backend import load_backend
from dicom_node.inference.bundle import InferenceError
from tests.benchmarks.figures import in_turn, side_by_side, spread, timed
from tests.support.images import chest_pixels
from training.evaluation.tables import table

REPEATS = 200


def models(folder):
    try:
        backend = load_backend(Inference(backend="tensorrt", cache_dir=folder))
    except InferenceError as error:
        return f"The GPU rows were not run: {error}.\n"
    with closing(backend):
        return compared(backend, "cuda", REPEATS)


def compared(backend, device, repeats):
    from tests.benchmarks.baseline.networks import Eager

    rows, rng = {}, np.random.default_rng(0)
    for name, model in backend.models.items():
        eager, size = Eager(backend.bundles[name], device), model.manifest.size
        for count in (1, 32):
            batch = rng.random((count, 1, size, size), np.float32)
            both = {"Node": model.run, "Baseline": eager.run}
            turns = {who: partial(timed, run, batch) for who, run in both.items()}
            rows[f"{name}, batch of {count}"] = side_by_side(in_turn(turns, repeats))

    picture = Picture(chest_pixels(512, 512) / np.float32(4095))
    reference = Eager(backend.bundles["heart-lungs"], "cpu")

    def ctr(model=backend.models["heart-lungs"]):
        return measure(segment(model, picture)).ctr

    (seconds,) = in_turn({"Node": partial(timed, ctr)}, repeats).values()
    rows["Pixels to CTR"] = {"Node": spread(seconds)}
    shift = f"The CTR differs from FP32's by {abs(ctr() - ctr(reference)):.4f}.\n"
    return f"{table(f'{backend.name}, ms', rows)}\n{shift}"
