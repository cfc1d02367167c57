"""CT series made from phantoms of known geometry, in the forms that scanners send."""

import copy
from functools import cache

import numpy as np
from pydicom import Dataset
from pydicom.uid import EnhancedCTImageStorage, generate_uid

from tests.support.images import NAME, PATIENT_ID
from training.data.dicom import as_ct
from training.evaluation.pectus.phantom import Phantom

FUNNEL = Phantom(funnel=55, side=10, slices=30, size=192)


@cache
def hounsfield(phantom=FUNNEL):
    return phantom.hounsfield()


def ct(phantom=FUNNEL, pixels=None, **attributes):
    pixels = hounsfield(phantom) if pixels is None else pixels
    datasets = as_ct(pixels, phantom.pixel_mm, phantom.slice_mm)
    return changed(datasets, PatientName=NAME, PatientID=PATIENT_ID, **attributes)


def changed(datasets, **attributes):
    for dataset in datasets:
        dataset.update(attributes)
    return datasets


def beside(datasets, other=None, **attributes):
    """Another series of the same study."""
    copies = copy.deepcopy(other or datasets)
    for each in copies:
        each.SOPInstanceUID = each.file_meta.MediaStorageSOPInstanceUID = generate_uid()
    study = {key: datasets[0][key].value for key in ("StudyInstanceUID", "FrameOfReferenceUID")}
    return changed(copies, **{"SeriesInstanceUID": generate_uid()} | study | attributes)


def _item(**attributes):
    return changed([Dataset()], **attributes)


def enhanced(datasets, preamble=bytes(128)):
    whole = copy.deepcopy(datasets[0])
    whole.preamble = preamble
    whole.SOPClassUID = whole.file_meta.MediaStorageSOPClassUID = EnhancedCTImageStorage
    whole.set_pixel_data(np.stack([each.pixel_array for each in datasets]), "MONOCHROME2", 12)

    def moved(*keywords):
        return _item(**{keyword: whole.pop(keyword).value for keyword in keywords})

    whole.SharedFunctionalGroupsSequence = _item(
        PlaneOrientationSequence=moved("ImageOrientationPatient"),
        PixelMeasuresSequence=moved("PixelSpacing", "SliceThickness"),
        PixelValueTransformationSequence=moved("RescaleSlope", "RescaleIntercept"),
    )
    del whole.ImagePositionPatient
    whole.PerFrameFunctionalGroupsSequence = [
        _item(PlanePositionSequence=_item(ImagePositionPatient=each.ImagePositionPatient))[0]
        for each in datasets
    ]
    return [whole]
