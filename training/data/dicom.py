"""A picture as the DICOM object that a modality might have sent."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import ComputedRadiographyImageStorage, generate_uid


def as_radiograph(pixels: NDArray[np.uint8 | np.uint16], **attributes: object) -> Dataset:
    """The header says chest and adult, whatever the picture shows."""
    dataset = Dataset()
    dataset.set_pixel_data(pixels, "MONOCHROME2", 8 * pixels.itemsize)
    dataset.SOPClassUID = ComputedRadiographyImageStorage
    dataset.StudyInstanceUID, dataset.SeriesInstanceUID = generate_uid(), generate_uid()
    dataset.Modality, dataset.BodyPartExamined, dataset.PatientAge = "CR", "CHEST", "050Y"
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset
