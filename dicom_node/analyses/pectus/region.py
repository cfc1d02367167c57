"""The slices through the lower sternum, each measured, and the one of deepest depression."""

import math
from dataclasses import dataclass
from itertools import groupby

import cv2
import numpy as np

from dicom_node.analyses.pectus.frame import Frame, Survey
from dicom_node.analyses.pectus.indices import Indices
from dicom_node.analyses.pectus.landmarks import Landmarks, askew
from dicom_node.findings import Abstained, Declined
from dicom_node.imaging.ct.volume import Volume
from dicom_node.inference.model import Model

_STEP = 4  # mm between measured slices, at least
_METAL = 1800  # Hounsfield units, after averaging; no bone or contrast medium comes near
_BAR_SHARE = 0.2  # of the thorax's width; a sternal wire or a pacemaker is shorter
_NOT_COVERED = "the CT does not cover the lower sternum"


@dataclass(frozen=True, eq=False)
class Level:
    index: int  # of the slice in its volume
    landmarks: Landmarks
    indices: Indices


@dataclass(frozen=True, eq=False)
class SternalRegion:
    levels: list[Level]  # from the head down
    frame: Frame
    pixel_mm: float

    @property
    def depths(self) -> np.ndarray:
        """In mm."""
        return np.array([(x.indices.b - x.indices.a) * self.pixel_mm for x in self.levels])

    @property
    def deepest(self) -> Level:
        """A chest with no funnel is measured where surgeons do: low on the sternum."""
        down = np.linspace(0, 1, len(self.levels))
        # Smoothed, or the noisiest slice would win.
        depths = np.convolve(np.pad(self.depths, 1, "edge"), (0.25, 0.5, 0.25), "valid")
        # High up, the sternum is thick and stands proud of the wall in any chest.
        depths -= 20 * np.maximum(0.45 - down, 0)
        depths -= 8 * abs(down - 0.7) if depths.max() < 5 else 0
        return self.levels[int(depths.argmax())]


def find_region(volume: Volume, survey: Survey, model: Model) -> SternalRegion:
    """Raises `Declined` if the scan does not show it, and `Abstained` if it cannot be measured."""
    frame = _upright(volume, survey, model)
    looks: dict[int, Landmarks] = {}

    def look(index: int) -> Landmarks:
        if index not in looks:
            looks[index] = Landmarks.of(model, frame.view(volume, index, model.manifest.size))
        return looks[index]

    aerated = volume.levels[[index for index, area in survey.lungs.items() if area > 0.3]]
    near = [i for i in survey.lungs if aerated[0] <= volume.levels[i] <= aerated[-1] + 60]
    marked = volume.levels[[index for index in near if look(index).indices]]
    run = []
    if marked.size:
        fine = volume.every(_STEP, marked[0] - 20, marked[-1] + 20)
        run = _longest_run([(index, look(index)) for index in fine])
    if any(map(_shows_bar, looks.values())):
        raise Abstained("a repair bar or other long metal lies at the front of the chest")
    region = SternalRegion(run, frame, frame.side / model.manifest.size)
    _check_covered(volume, survey, region)
    return region


def _upright(volume: Volume, survey: Survey, model: Model) -> Frame:
    """A header can say supine of a patient who lay prone. The model marks nothing upside down."""
    slices = sorted(survey.lungs, key=lambda index: -survey.lungs[index])[:3]
    for frame in (survey.frame, survey.frame.turned(math.pi)):
        looks = [Landmarks.of(model, frame.view(volume, i, model.manifest.size)) for i in slices]
        cavities = [each.cavity for each in looks if each.has_spine]
        if 2 * len(cavities) > len(looks):
            angle = float(np.mean([askew(cavity) for cavity in cavities]))
            return frame.around(np.logical_or.reduce(cavities)).turned(angle)
    raise Abstained("the spine and the chest wall were not found")


def _longest_run(looks: list[tuple[int, Landmarks]]) -> list[Level]:
    """One slice without landmarks does not end a run: the xiphoid can be hard to see."""
    found = np.array([each.indices is not None for _, each in looks])
    bridged = found | (np.r_[False, found[:-1]] & np.r_[found[1:], False])
    runs = [
        [Level(index, each, each.indices) for (index, each), _ in run if each.indices]
        for _, run in groupby(zip(looks, bridged, strict=True), key=lambda pair: pair[1])
    ]
    return max(runs, key=len, default=[])


def _shows_bar(landmarks: Landmarks) -> bool:
    size = len(landmarks.picture.pixels)
    metal = (landmarks.picture.pixels[: size * 11 // 20] > _METAL).view(np.uint8)
    widths = cv2.connectedComponentsWithStats(metal)[2][1:, cv2.CC_STAT_WIDTH]
    return bool(widths.max(initial=0) > _BAR_SHARE * size)


def _check_covered(volume: Volume, survey: Survey, region: SternalRegion) -> None:
    """Lengths are in widths of the thorax, so that they hold for a child too."""
    lungs = list(survey.lungs.values())
    ends_in_lung, starts_in_lung = lungs[-1] > 0.6, lungs[0] > 0.6
    if len(region.levels) < 3:
        if ends_in_lung or starts_in_lung:
            raise Declined(_NOT_COVERED)
        raise Abstained("the sternum was not found")
    top, bottom = volume.levels[[region.levels[0].index, region.levels[-1].index]]
    width = region.deepest.indices.width * region.pixel_mm
    length, depths = (bottom - top) / width, region.depths
    passed_the_funnel = depths.max() > max(10, depths[-1] + 5)
    cut_below = volume.levels[-1] - bottom < 2 * _STEP and ends_in_lung
    if (cut_below and length < 0.6 and not passed_the_funnel) or (top < _STEP and length < 0.25):
        raise Declined(_NOT_COVERED)
    if length < 0.12:
        raise Abstained("too little of the sternum was found")
