"""Pictures as the DICOM objects that a modality might have sent."""

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset
from pydicom.uid import ComputedRadiographyImageStorage, CTImageStorage, generate_uid

from dicom_node.imaging.picture import Pixels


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


def as_ct(hounsfield: Pixels, pixel_mm: float, slice_mm: float) -> list[Dataset]:
    """A new series in a new study, from slices that are head first and front up."""
    study, series, frame_of_reference = generate_uid(), generate_uid(), generate_uid()
    corner, datasets = round(-pixel_mm * (hounsfield.shape[1] - 1) / 2, 3), []
    for number, image in enumerate(hounsfield, 1):
        dataset = Dataset()
        dataset.set_pixel_data(np.rint(image + 1024).clip(0, 4095).astype("u2"), "MONOCHROME2", 12)
        dataset.SOPClassUID, dataset.Modality = CTImageStorage, "CT"
        dataset.ImageType = ["ORIGINAL", "PRIMARY", "AXIAL"]
        dataset.StudyInstanceUID, dataset.SeriesInstanceUID = study, series
        dataset.FrameOfReferenceUID = frame_of_reference
        dataset.SeriesNumber, dataset.InstanceNumber = 2, number
        dataset.ImagePositionPatient = [corner, corner, round(-number * slice_mm, 3)]
        dataset.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        dataset.PixelSpacing, dataset.SliceThickness = [round(pixel_mm, 6)] * 2, round(slice_mm, 3)
        dataset.RescaleSlope, dataset.RescaleIntercept = 1, -1024
        datasets.append(dataset)
    return datasets
