"""Real chests without a funnel, traced, on the grid that training works on."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from dicom_node.analyses.pectus.frame import Frame
from dicom_node.analyses.pectus.landmarks import askew
from dicom_node.imaging.ct.slices import AIR
from dicom_node.imaging.picture import Picture, Pixels, scaling, shift
from training.data.cases import manifest_rows
from training.pectus.tracing import MM, trace

GRID = 288
# Upwards from below the xiphoid: about as far as the sternal angle.
_REGION_MM, _MANUBRIUM_MM = 125, 40


@dataclass(frozen=True, eq=False)
class Section:
    """One slice, upright. `masks` has the structures on its last axis, from 0 to 255."""

    hu: Pixels
    masks: NDArray[np.uint8]
    frame: Frame  # in pixels of the grid
    outlined: bool = True  # whether the cavity and the vertebra can be trusted

    @property
    def in_region(self) -> bool:
        return bool(self.masks[..., 2].any())


@dataclass(frozen=True, eq=False)
class Chest:
    patient: str
    slice_mm: float
    sections: list[Section]

    @classmethod
    def read(cls, patient: str, path: Path) -> Self:
        with np.load(path) as file:
            stored, (slice_mm, down, across) = file["hu"], file["spacing_mm"]
        rows, columns = stored.shape[1:]
        grid = shift(columns / 2, rows / 2) @ scaling(MM / across, MM / down)
        grid = grid @ shift(-GRID / 2, -GRID / 2)
        pictures = [Picture(np.maximum(image, AIR).astype(np.float32)) for image in stored]

        def upright(angle: float) -> Pixels:
            to_source = grid @ Frame(GRID / 2, GRID / 2, GRID, angle).to_patient(GRID)
            return np.array([p.resampled(to_source, (GRID, GRID), AIR).pixels for p in pictures])

        cavities = trace(upright(0), slice_mm).cavity > 0.5
        middle = cavities[len(cavities) * 4 // 10 : len(cavities) * 7 // 10]
        hu = upright(float(np.median([askew(cavity) for cavity in middle])))
        tracing = trace(hu, slice_mm)
        top, bottom = np.flatnonzero(tracing.sternum.any(axis=(1, 2)))[[0, -1]] * slice_mm
        top = max(bottom - _REGION_MM, top + _MANUBRIUM_MM if top else 0)
        levels = np.arange(len(hu)) * slice_mm
        sternum = tracing.sternum & (levels >= top)[:, None, None]
        masks = (np.stack([tracing.cavity, tracing.vertebra, sternum], -1) * 255).astype(np.uint8)
        frame = Frame(GRID / 2, GRID / 2, GRID).around(
            tracing.cavity[round(bottom / slice_mm) - 5] > 0.5
        )
        trusted = (levels > top - 35) & (levels < bottom + 15)
        return cls(patient, slice_mm, list(map(Section, hu, masks, [frame] * len(hu), trusted)))


def chests(data: Path) -> list[Chest]:
    rows = list(manifest_rows(data / "ct", {"patient", "file"}))
    progress = tqdm(rows, "tracing", leave=False, mininterval=5)
    return [Chest.read(row["patient"], data / "ct" / row["file"]) for row in progress]
