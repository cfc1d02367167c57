"""The square of an axial plane that the models look at, in the patient's own axes."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from dicom_node.findings import Declined
from dicom_node.imaging.ct.slices import AIR
from dicom_node.imaging.ct.volume import Volume
from dicom_node.imaging.picture import Affine, Mask, Picture, scaling, shift

SIDE_OVER_WIDTH = 1.25
_SURVEY_STEP, _SURVEY_PIXEL, _SURVEY_SIZE = 19, 4, 160
_LEAST_LUNG = 2500  # square mm on one slice; an infant has more
_LEAST_LUNG_SHARE = 0.12  # of the body's section


@dataclass(frozen=True)
class Frame:
    x: float  # of its centre, in mm
    y: float
    side: float
    angle: float = 0  # radians, clockwise as seen from the feet

    def to_patient(self, size: int) -> Affine:
        cos, sin, pixel = math.cos(self.angle), math.sin(self.angle), self.side / size
        turn = np.array([[cos, -sin, self.x], [sin, cos, self.y], [0, 0, 1]])
        return np.asarray(turn @ scaling(pixel, pixel) @ shift(-size / 2, -size / 2))

    def to_source(self, volume: Volume, index: int, size: int) -> Affine:
        return np.asarray(np.linalg.inv(volume.slices[index].to_patient) @ self.to_patient(size))

    def view(self, volume: Volume, index: int, size: int) -> Picture:
        to_source = self.to_source(volume, index, size)
        return volume.hounsfield(index).resampled(to_source, (size, size), AIR)

    def turned(self, angle: float) -> Self:
        return replace(self, angle=self.angle + angle)

    def around(self, mask: Mask) -> Self:
        """The frame that suits a thorax, which `mask` shows in this one."""
        left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
        x, y, _ = self.to_patient(len(mask)) @ (left + width / 2, top + height / 2, 1)
        side = SIDE_OVER_WIDTH * max(width, height) * self.side / len(mask)
        return replace(self, x=float(x), y=float(y), side=side)


@dataclass(frozen=True)
class Survey:
    """Where the lungs are, by thresholds alone."""

    frame: Frame
    lungs: dict[int, float]  # on each slice looked at, their area over the largest

    @classmethod
    def of(cls, volume: Volume) -> Self:
        first = volume.slices[0]
        x, y, _ = first.to_patient @ (first.shape[1] / 2, first.shape[0] / 2, 1)
        whole = Frame(float(x), float(y), _SURVEY_PIXEL * _SURVEY_SIZE)
        chosen = dict.fromkeys([*volume.every(_SURVEY_STEP), len(volume.slices) - 1])
        found = {i: _body_and_air(whole.view(volume, i, _SURVEY_SIZE)) for i in chosen}
        areas = {index: int(air.sum()) for index, (_, air) in found.items()}
        best = max(areas, key=lambda index: areas[index])
        body, air = found[best]
        if areas[best] < max(_LEAST_LUNG / _SURVEY_PIXEL**2, _LEAST_LUNG_SHARE * body.sum()):
            raise Declined("not a chest CT: no lungs were found")
        # A trunk is wider than deep.
        moments = cv2.moments(body.view(np.uint8))
        angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
        turned = whole.turned(angle)
        _, air = _body_and_air(turned.view(volume, best, _SURVEY_SIZE))
        return cls(turned.around(air), {i: area / areas[best] for i, area in areas.items()})


def _body_and_air(picture: Picture) -> tuple[Mask, Mask]:
    """The largest solid part with its holes filled, and the air in it."""
    solid = (picture.pixels > -300).view(np.uint8)
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    body = np.zeros_like(solid)
    if outlines:
        cv2.drawContours(body, [max(outlines, key=cv2.contourArea)], -1, (1,), cv2.FILLED)
        # The table is thin, and goes once the lungs are filled in.
        body = np.asarray(cv2.morphologyEx(body, cv2.MORPH_OPEN, np.ones((5, 5))), np.uint8)
    return body.view(np.bool_), body.view(np.bool_) & (picture.pixels < -500)
