"""What is sent. With CHEST_DATA it is a radiograph and a CT that the code was not tuned on."""

import os
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from pydicom import dcmread

from dicom_node.imaging.decoding import stored_values
from tests.support.ct import ct
from tests.support.encodings import encoded
from tests.support.images import Copies, chest, chest_pixels
from training.data.cases import radiographs

DATA = os.environ.get("CHEST_DATA")


@cache
def radiograph(rows, columns, encoding=None):
    """12 bits, with a detector's noise: without it, an enlarged picture would decode too fast."""
    picture = chest_pixels() / 4095
    if DATA:
        kept_out = (x for x in radiographs(Path(DATA)) if x.fold == "test" and x.source == "jsrt")
        picture = next(kept_out).picture().pixels
    pixels = cv2.resize(picture * 4095, (columns, rows), interpolation=cv2.INTER_CUBIC)
    pixels += np.random.default_rng(0).normal(0, 12, pixels.shape)
    image = chest(pixels.clip(0, 4095).astype(np.uint16))
    if encoding:
        with tempfile.TemporaryDirectory() as folder:
            image = dcmread(encoded(encoding, Path(folder, "image"), image))
    return Copies(image)


@cache
def _series():
    if not DATA:
        return ct()
    files = sorted(Path(DATA, "ct", "series").iterdir())[-1].iterdir()
    series = sorted(map(dcmread, files), key=lambda each: -each.ImagePositionPatient[2])
    for each in series:
        pixels = stored_values(each)
        each.file_meta.pop("TransferSyntaxUID")
        each.pop("PixelData")
        each.set_pixel_data(pixels, "MONOCHROME2", 16)
    return series


class Series:
    """Resampled along the table to so many uncompressed slices, each the nearest real one."""

    def __init__(self, count):
        series, self._slices = _series(), []
        top, bottom = (float(each.ImagePositionPatient[2]) for each in (series[0], series[-1]))
        for number, height in enumerate(np.linspace(top, bottom, count)):
            image = series[round(number / (count - 1) * (len(series) - 1))]
            position = image.ImagePositionPatient
            image.ImagePositionPatient = [*position[:2], round(height, 4)]
            image.InstanceNumber = number + 1
            self._slices.append(Copies(image, number + 2))
            image.ImagePositionPatient = position

    def write(self, folder):
        """As a new study."""
        folder.mkdir(exist_ok=True)
        study = Copies.new_study()
        for number, copies in enumerate(self._slices):
            copies.write(folder / f"{number:04}", study)
        return sorted(folder.iterdir())


def written(copies, count, folder):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        copies.write(folder / f"{number:04}")
    return sorted(folder.iterdir())
