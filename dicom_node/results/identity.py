"""How a result says who made it and what it is."""

import platform
from datetime import datetime
from typing import Any

from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import ExplicitVRLittleEndian, generate_uid

from dicom_node import __version__
from dicom_node.findings import DISCLAIMER, Concept, Findings

PRODUCT = "dicom-node"
DEVICE_UID = generate_uid(entropy_srcs=[PRODUCT, platform.node()])


def is_own_result(dataset: Dataset) -> bool:
    return bool(dataset.get("ManufacturerModelName") == PRODUCT)


def coded(concept: Concept) -> Code:
    return Code(concept.value, concept.scheme, concept.meaning)


def model_versions(findings: Findings) -> list[str]:
    return [f"{name} {version}" for name, version in findings.models.items()]


def new_series(number: int, content: str, findings: Findings) -> dict[str, Any]:
    """The arguments that every highdicom object takes."""
    now = datetime.now().replace(microsecond=0)
    return {
        "series_instance_uid": generate_uid(prefix=None),
        "sop_instance_uid": generate_uid(prefix=None),
        "series_number": number,
        "instance_number": 1,
        "series_description": f"AI {content} ({DISCLAIMER})",
        "series_date": now.date(),
        "series_time": now.time(),
        "manufacturer": PRODUCT,
        "manufacturer_model_name": PRODUCT,
        "software_versions": [f"{PRODUCT} {__version__}", *model_versions(findings)],
        "device_serial_number": DEVICE_UID[-16:],
        "content_qualification": "RESEARCH",
        "specific_character_set": "ISO_IR 192",
        "transfer_syntax_uid": ExplicitVRLittleEndian,
    }
