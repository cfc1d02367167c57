"""The part of a source's header that results repeat, repaired so that they are valid.

Identity is copied as it is. Nothing is invented: a value that cannot be repaired is left empty.
"""

import re

from pydicom import DataElement, Dataset, FileMetaDataset, config
from pydicom.uid import ExplicitVRLittleEndian

from dicom_node.imaging.files import PARSING_ERRORS
from dicom_node.imaging.header import code, day

_UIDS = "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"
_ALWAYS = (
    "PatientID",
    "PatientName",
    "AccessionNumber",
    "StudyID",
    "ReferringPhysicianName",
    "PatientOrientation",
    "Modality",
    "Rows",
    "Columns",
)
_IF_GIVEN = (
    "IssuerOfPatientID",
    "IssuerOfPatientIDQualifiersSequence",
    "IssuerOfAccessionNumberSequence",
    "StudyDescription",
    "LossyImageCompression",
)


class Unreferable(Exception):
    """No DICOM result can be tied to this image."""


def repaired_header(dataset: Dataset) -> Dataset:
    source = Dataset()
    source.file_meta = FileMetaDataset()
    source.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    try:
        for keyword in _UIDS:
            if not re.fullmatch(r"[0-9.]{1,64}", code(dataset, keyword)):
                raise Unreferable(f"no SEG or SR can refer to this image: no valid {keyword}")
        for keyword in (*_UIDS, *_ALWAYS, *_IF_GIVEN):
            if dataset.get(keyword):
                source.add(_decoded(dataset, keyword))
            elif keyword in _ALWAYS:
                setattr(source, keyword, "")
        _add_normalised(source, dataset)
    except PARSING_ERRORS as error:
        raise Unreferable("no SEG or SR can refer to this image: its header is damaged") from error
    return source


def _decoded(dataset: Dataset, keyword: str | int) -> DataElement:
    """A copy that is free of the source's character set, since results are in UTF-8."""
    element = dataset[keyword]
    if element.VR == "SQ":
        items = [Dataset({e.tag: _decoded(item, e.tag) for e in item}) for item in element.value]
        return DataElement(element.tag, "SQ", items)
    value = str(element.value) if element.VR == "PN" else element.value
    return DataElement(element.tag, element.VR, value, validation_mode=config.IGNORE)


def _add_normalised(source: Dataset, dataset: Dataset) -> None:
    for keyword in ("PatientBirthDate", "StudyDate"):
        date = day(dataset, keyword)
        setattr(source, keyword, date.isoformat().replace("-", "") if date else "")
    time = code(dataset, "StudyTime").replace(":", "")
    is_time = re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", time)
    source.StudyTime = time if is_time else ""
    sex = code(dataset, "PatientSex")
    source.PatientSex = {"MALE": "M", "FEMALE": "F"}.get(sex, sex if sex in ("M", "F", "O") else "")
    if re.fullmatch(r"\d{3}[YMWD]", code(dataset, "PatientAge")):
        source.PatientAge = code(dataset, "PatientAge")
