"""PyRadiomics as the reference. It needs NumPy 1, so it lives in an environment of its own."""

import os
import pickle
import subprocess
from contextlib import closing
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.covid import radiomics
from dicom_node.analyses.covid.lungs import Lungs
from dicom_node.analyses.covid.region import lungs_only
from dicom_node.imaging.picture import Box, Picture
from dicom_node.inference.bundle import SHIPPED, Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from tests.support.images import chest_pixels
from tests.support.programs import missing


@cache
def sample_anatomy():
    with closing(OnnxRuntimeModel(Bundle.open(SHIPPED / "heart-lungs"))) as model:
        return segment(model, Picture(chest_pixels(1955, 1841) / np.float32(4095)))


def sample_region(size):
    """RG1's lungs, with all the detail that a region of this size can hold."""
    anatomy, scale = sample_anatomy(), max(size // 128, 1)
    side = len(anatomy.picture.pixels)
    box = anatomy.picture.source_box(Box(0, 0, side, side))
    thorax = chest_pixels(1955, 1841)[box.slices].astype(np.float32)
    thorax = cv2.resize(thorax, (scale * side,) * 2, interpolation=cv2.INTER_AREA)
    return lungs_only(thorax, tuple(scale * hull for hull in Lungs.of(anatomy).hulls), size)


class Reference(subprocess.Popen):
    def __init__(self):
        python = os.environ.get("PYRADIOMICS_PYTHON")
        if not python:
            missing("PYRADIOMICS_PYTHON does not name a Python with PyRadiomics: see .ci/run")
        flat = np.zeros((9, 9), np.float32)
        self.names = list(radiomics.named_features(flat, flat == 0))
        script = Path(__file__).with_name("pyradiomics_reference.py")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__([python, "-P", script, *self.names], **pipes)

    def zones(self, pixels, mask, bin_width=radiomics.BIN_WIDTH):
        rows = [(zone.start, zone.stop) for zone in radiomics.zones(mask)]
        job = bin_width, rows, mask.shape, pixels.astype(np.float32).tobytes(), mask.tobytes()
        pickle.dump(job, self.stdin)
        self.stdin.flush()
        return pickle.load(self.stdout)

    def features(self, pixels, mask):
        return np.array([zone[name] for zone in self.zones(pixels, mask) for name in self.names])
