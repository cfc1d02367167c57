"""Test images, made from the real chest radiograph RG1 of the pydicom-data package."""

import random
from functools import cache
from io import BytesIO

import cv2
import numpy as np
from pydicom import dcmread, examples
from pydicom.uid import generate_uid

from dicom_node.operations.demo import sample_radiograph
from dicom_node.sop_classes import FOR_PROCESSING

NAME, PATIENT_ID, BIRTH_DATE = "Zwetschge^Wilhelmina", "PID-73519", "19470311"


@cache
def chest_pixels(rows=652, columns=614):
    """12 bits, bone white."""
    stored = dcmread(sample_radiograph()).pixel_array
    small = cv2.resize(stored, (columns, rows), interpolation=cv2.INTER_AREA)
    pixels = 4095 - cv2.normalize(small, None, 0, 4095, cv2.NORM_MINMAX)
    pixels.flags.writeable = False
    return pixels


def chest(pixels=None, photometric="MONOCHROME2", bits=12, **attributes):
    """A new image in a new study. An attribute that is None is left out."""
    dataset = dcmread(sample_radiograph(), stop_before_pixels=True)
    for keyword in ("PixelSpacing", "WindowCenter", "WindowWidth"):
        delattr(dataset, keyword)
    pixels = chest_pixels() if pixels is None else np.ascontiguousarray(pixels)
    dataset.set_pixel_data(pixels, photometric, bits)
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = generate_uid(), generate_uid()
    dataset.PatientName, dataset.PatientID, dataset.PatientBirthDate = NAME, PATIENT_ID, BIRTH_DATE
    for keyword, value in attributes.items():
        if value is not None:
            setattr(dataset, keyword, value)
        elif keyword in dataset:
            delattr(dataset, keyword)
    return dataset


class Copies:
    """Files of one dataset under ever new UIDs, faster than pydicom could write them."""

    _MARK = "2.25.1" + "7" * 30

    def __init__(self, dataset, instance=2):
        for level, number in (("Study", 0), ("Series", 1), ("SOP", instance)):
            setattr(dataset, f"{level}InstanceUID", f"{self._MARK}.{number}")
        dataset.save_as(file := BytesIO(), enforce_file_format=True)
        self._data = file.getvalue()

    @staticmethod
    def new_study():
        return f"2.25.1{random.SystemRandom().randrange(10**30):030}"

    def write(self, path, study=None):
        """Returns the study's UID."""
        study = study or self.new_study()
        path.write_bytes(self._data.replace(self._MARK.encode(), study.encode(), 4))
        return f"{study}.0"


def mr():
    return dcmread(examples.get_path("mr"))


def saved(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path)
    return path


def for_processing(**attributes):
    """Proportional to the X-rays that reached the detector."""
    raw = (16000 * np.exp(chest_pixels() / -900)).astype(np.uint16)
    linear = {"PixelIntensityRelationship": "LIN", "PixelIntensityRelationshipSign": 1}
    return chest(raw, "MONOCHROME1", 14, SOPClassUID=FOR_PROCESSING, **linear, **attributes)
