"""The labelled slices that the classifier learns from: deformed real chests, or a site's own."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from dicom_node.analyses.pectus.frame import Survey
from dicom_node.analyses.pectus.indices import (
    MILD_CORRECTION,
    SEVERE_CORRECTION,
    SEVERE_HALLER,
    SEVERITIES,
    Indices,
    judge,
)
from dicom_node.analyses.prediction import network_input
from dicom_node.findings import Declined, Unreadable
from dicom_node.imaging.ct.slices import slices_of
from dicom_node.imaging.ct.volume import Volume
from dicom_node.imaging.files import read_dicom
from dicom_node.imaging.picture import Picture
from training.data.cases import DataError, manifest_rows
from training.pectus.chests import Chest
from training.pectus.landmarks import SIZE as FRAME_SIZE
from training.pectus.samples import draw, pick

SIZE = 160


@dataclass(frozen=True, eq=False)
class LabelledSlice:
    patient: str
    pixels: NDArray[np.float16]  # as the network takes them
    label: int
    target: tuple[float, ...]  # soft near a threshold, where the label is partly luck
    indices: tuple[float, float] | None = None  # correction index, logarithm of the Haller index


def prepared(hounsfield: Picture) -> NDArray[np.float16]:
    return network_input(hounsfield, SIZE, "chest_wall").astype(np.float16)


def label_of(indices: Indices) -> int:
    return SEVERITIES.index(judge(indices.haller, indices.correction)[0])


@cache
def deformed_slices(chest: Chest, count: int) -> list[LabelledSlice]:
    rng = np.random.default_rng(list(chest.patient.encode()))
    region, slices = [s for s in chest.sections if s.in_region], list[LabelledSlice]()
    while len(slices) < count:
        hu, masks = draw(pick(region, rng), FRAME_SIZE, rng.normal(0, 0.02), rng)
        if indices := Indices.of(*(masks - 0.5)):
            pixels = prepared(Picture(hu))
            known = (
                label_of(indices),
                _soft(indices),
                (indices.correction, math.log(indices.haller)),
            )
            slices.append(LabelledSlice(chest.patient, pixels, *known))
    return slices


def _soft(indices: Indices) -> tuple[float, ...]:
    percent = 100 * indices.correction + 0.5  # the rule compares rounded values
    depressed = float(expit((percent - MILD_CORRECTION) / 1.5))
    beyond = max((percent - SEVERE_CORRECTION) / 2, (indices.haller - SEVERE_HALLER) / 0.1)
    severe = depressed * float(expit(beyond))
    return 1 - depressed, depressed - severe, severe


def site_slices(folder: Path) -> list[LabelledSlice]:
    """From `manifest.csv`, with a DICOM `file`, a `patient` and a `label` in each row."""
    slices = []
    for row in manifest_rows(folder, {"file", "patient", "label"}):
        path, name = folder / row["file"], row["label"].lower()
        if name not in SEVERITIES:
            raise DataError(f"{path} has the label {name!r}, not one of {', '.join(SEVERITIES)}")
        try:
            volume = Volume(slices_of(read_dicom(path), path)[:1])
            picture = Survey.of(volume).frame.view(volume, 0, FRAME_SIZE)
        except (Declined, Unreadable) as reason:
            raise DataError(f"{path}: {reason}") from reason
        target = tuple(float(name == each) for each in SEVERITIES)
        slices.append(LabelledSlice(row["patient"], prepared(picture), target.index(1), target))
    return slices
