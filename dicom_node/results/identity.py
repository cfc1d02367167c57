"""How a result says whose it is, who made it and what it is."""

import platform
from datetime import datetime
from io import BytesIO

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, SegmentationStorage, generate_uid

from dicom_node import __version__
from dicom_node.findings import DISCLAIMER, Findings, Result

PRODUCT = "dicom-node"
DEVICE_UID = generate_uid(entropy_srcs=[PRODUCT, platform.node()])


def is_own_result(dataset: Dataset) -> bool:
    return bool(dataset.get("ManufacturerModelName") == PRODUCT)


def new_uid() -> str:
    return generate_uid(prefix=None)


def model_versions(findings: Findings) -> list[str]:
    return [f"{name} {version}" for name, version in findings.models.items()]


def new_series(
    identity: Dataset, findings: Findings, sop_class: str, modality: str, number: int, content: str
) -> Dataset:
    """The patient, study, series and equipment of a result."""
    now = datetime.now().replace(microsecond=0)
    dataset: Dataset = hd.SOPClass(
        study_instance_uid=identity.StudyInstanceUID,
        series_instance_uid=new_uid(),
        series_number=number,
        sop_instance_uid=new_uid(),
        sop_class_uid=sop_class,
        instance_number=1,
        modality=modality,
        manufacturer=PRODUCT,
        transfer_syntax_uid=ExplicitVRLittleEndian,
        content_qualification="RESEARCH",
        series_description=f"AI {content} ({DISCLAIMER})",
        manufacturer_model_name=PRODUCT,
        device_serial_number=DEVICE_UID[-16:],
        series_date=now.date(),
        series_time=now.time(),
        specific_character_set="ISO_IR 192",
    )
    dataset.SoftwareVersions = [f"{PRODUCT} {__version__}", *model_versions(findings)]
    dataset.update(identity)
    # So that pydicom writes what `encoding.add` gives it without parsing it first.
    dataset.set_original_encoding(False, True, ["UTF8"])
    return dataset


def finished(dataset: Dataset) -> Result:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    uids = dataset.SOPClassUID, dataset.SOPInstanceUID, dataset.SeriesInstanceUID
    return Result(*uids, file.getvalue())


def warm_up() -> None:
    """highdicom loads its tables of the standard on first use. No patient should wait for that."""
    hd.SOPClass("2.25.1", "2.25.1", 1, "2.25.1", SegmentationStorage, 1, "SEG")
