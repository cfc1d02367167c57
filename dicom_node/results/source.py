"""What results repeat of their source images, repaired so that the results are valid.

Identity is copied as it is. Nothing is invented: a value that cannot be repaired is left empty.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from pydicom import DataElement, Dataset, config

from dicom_node.imaging.ct.slices import Slice
from dicom_node.imaging.files import PARSING_ERRORS
from dicom_node.imaging.header import code, day, nominal_spacing
from dicom_node.results.encoding import Attributes, item

_ALWAYS = "PatientID", "PatientName", "AccessionNumber", "StudyID", "ReferringPhysicianName"
_IF_GIVEN = (
    "StudyInstanceUID",
    "IssuerOfPatientID",
    "IssuerOfPatientIDQualifiersSequence",
    "IssuerOfAccessionNumberSequence",
    "StudyDescription",
)


class Unreferable(Exception):
    """No DICOM result can be tied to this image."""


@dataclass(frozen=True, eq=False)
class Source:
    """A radiograph, which is image 0, or the slices of a CT volume."""

    identity: Dataset
    sop_class_uid: str
    series_uid: str
    images: Sequence[tuple[str, int | None]]  # SOP Instance UID and frame
    shape: tuple[int, int]
    patient_orientation: list[str]
    lossy: bool
    spacing: tuple[float, float]  # between rows and columns; 1 where it is unknown
    slices: Sequence[Slice] = ()
    frame_of_reference_uid: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, slices: Sequence[Slice] = ()) -> Self:
        try:
            images = [(each.sop_instance_uid, each.frame) for each in slices]
            images = images or [(code(dataset, "SOPInstanceUID"), None)]
            for uid, _ in images:
                _valid("SOPInstanceUID", uid)
            _, series, sop_class = (
                _valid(keyword, code(dataset, keyword))
                for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID")
            )
            directions = re.findall("[APRLHF]+", code(dataset, "PatientOrientation"))
            frame_of_reference = code(dataset, "FrameOfReferenceUID")
            return cls(
                identity_of(dataset),
                sop_class,
                series,
                images,
                (dataset.Rows, dataset.Columns),
                directions if len(directions) == 2 else [],
                code(dataset, "LossyImageCompression") == "01",
                nominal_spacing(dataset),
                slices,
                frame_of_reference if slices and _is_uid(frame_of_reference) else None,
            )
        except PARSING_ERRORS as error:
            raise Unreferable("no result can refer to this image: its header is damaged") from error

    def reference(self, image: int) -> Attributes:
        uid, frame = self.images[image]
        return {
            "ReferencedSOPClassUID": self.sop_class_uid,
            "ReferencedSOPInstanceUID": uid,
            "ReferencedFrameNumber": frame,
        }

    def instances(self, images: Iterable[int]) -> list[bytes]:
        """An item for each object that these images are in."""
        uids = dict.fromkeys(self.images[image][0] for image in images)
        return [
            item(ReferencedSOPClassUID=self.sop_class_uid, ReferencedSOPInstanceUID=uid)
            for uid in uids
        ]


def _is_uid(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9.]{1,64}", text))


def _valid(keyword: str, uid: str) -> str:
    if not _is_uid(uid):
        raise Unreferable(f"no result can refer to this image: no valid {keyword}")
    return uid


def identity_of(dataset: Dataset) -> Dataset:
    identity = Dataset()
    for keyword in (*_ALWAYS, *_IF_GIVEN):
        if dataset.get(keyword):
            identity.add(_decoded(dataset, keyword))
        elif keyword in _ALWAYS:
            setattr(identity, keyword, "")
    for keyword in ("PatientBirthDate", "StudyDate"):
        date = day(dataset, keyword)
        setattr(identity, keyword, date.isoformat().replace("-", "") if date else "")
    time = code(dataset, "StudyTime").replace(":", "")
    is_time = re.fullmatch(r"([01]\d|2[0-3])([0-5]\d([0-5]\d(\.\d{1,6})?)?)?", time)
    identity.StudyTime = time if is_time else ""
    sex = code(dataset, "PatientSex")
    identity.PatientSex = sex[0] if sex in ("M", "F", "O", "MALE", "FEMALE") else ""
    if re.fullmatch(r"\d{3}[YMWD]", code(dataset, "PatientAge")):
        identity.PatientAge = code(dataset, "PatientAge")
    return identity


def _decoded(dataset: Dataset, keyword: str | int) -> DataElement:
    """A copy that is free of the source's character set, since results are in UTF-8."""
    element = dataset[keyword]
    if element.VR == "SQ":
        items = [Dataset({e.tag: _decoded(each, e.tag) for e in each}) for each in element.value]
        return DataElement(element.tag, "SQ", items)
    value = str(element.value) if element.VR == "PN" else element.value
    return DataElement(element.tag, element.VR, value, validation_mode=config.IGNORE)
