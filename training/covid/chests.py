"""Radiographs with their lungs found, cleaned of duplicates and poor outlines."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.covid.classifier import CLASSES
from dicom_node.analyses.covid.lungs import Lungs
from dicom_node.analyses.covid.region import Region, lungs_only
from dicom_node.findings import Abstained
from dicom_node.imaging.border import without_border
from dicom_node.imaging.picture import Picture
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.model import Model
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.data.cases import Case

SIZE = 160  # below every source's own resolution, so that sharpness tells little
_SAME_PICTURE = 0.9  # correlation of fine detail; two pictures of one patient seldom reach it


@dataclass(frozen=True, eq=False)
class Chest:
    case: Case
    thorax: NDArray[np.float16]
    lungs: Lungs

    @classmethod
    def of(cls, case: Case, picture: Picture, segmenter: Model) -> "Chest | None":
        anatomy = segment(segmenter, without_border(picture))
        try:
            return cls(case, anatomy.picture.pixels.astype(np.float16), Lungs.of(anatomy))
        except Abstained:
            return None

    def region(self) -> Region:
        return lungs_only(self.thorax.astype(np.float32), self.lungs.hulls, SIZE)


def possible_classes(case: Case) -> tuple[bool, ...]:
    """Whatever else is unknown of a picture from before 2020, it does not show COVID-19."""
    if case.label in CLASSES:
        return tuple(name == case.label for name in CLASSES)
    return tuple(case.before_2020 and name != "covid" for name in CLASSES)


def find_lungs(cases: Sequence[Case], heart_lungs: Bundle, folder: Path) -> list[Chest]:
    """Kept in the run's folder, since it takes minutes."""
    path = folder / f"lungs-{heart_lungs.manifest.version}.pickle"
    known: dict[Case, Chest | None] = pickle.loads(path.read_bytes()) if path.exists() else {}
    if new := [case for case in cases if case not in known]:
        segmenter = OnnxRuntimeModel(heart_lungs)
        for case in tqdm(new, "finding lungs", leave=False, mininterval=5):
            known[case] = Chest.of(case, case.picture(), segmenter)
        folder.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".partial").write_bytes(pickle.dumps(known))
        path.with_suffix(".partial").replace(path)
    return [chest for case in cases if (chest := known[case])]


def without_duplicates(chests: Sequence[Chest], kept_out: Sequence[Chest]) -> list[Chest]:
    """One copy of each picture, and none of a picture that is kept out."""
    details = np.array([_detail(chest) for chest in (*kept_out, *chests)])
    earlier = np.tril(details @ details.T, -1).max(axis=1)[len(kept_out) :]
    return [chest for chest, match in zip(chests, earlier, strict=True) if match < _SAME_PICTURE]


def _detail(chest: Chest) -> NDArray[np.float32]:
    small = Picture(chest.thorax.astype(np.float32)).resized(48).pixels
    detail = (small - cv2.GaussianBlur(small, (0, 0), 2))[4:-4, 4:-4].ravel()
    return np.asarray(detail / (np.linalg.norm(detail) + 1e-9), np.float32)


def limits(chests: Sequence[Chest]) -> dict[str, float]:
    """The least lung size and outline quality: below them, training had next to no picture."""
    sizes, qualities = np.transpose([(chest.lungs.size, chest.lungs.quality) for chest in chests])
    return {
        "lung_size": float(np.quantile(sizes, 0.005).round()),
        "lung_quality": round(lower_fence(qualities), 3),
    }


def lower_fence(values: NDArray[np.float64]) -> float:
    """Hubert and Vandervieren's box plot for skewed data, with the medcouple as the skewness."""
    lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75])
    above, below = values[values > median, None] - median, median - values[values < median]
    skew = float(np.median((above - below) / (above + below)))
    return float(lower - 1.5 * np.exp((-4 if skew >= 0 else -3) * skew) * (upper - lower))
