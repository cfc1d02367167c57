"""The SOP classes that the node analyses, and those that it writes."""

from pydicom.uid import UID

_STORAGE = "1.2.840.10008.5.1.4.1.1."

COMPUTED_RADIOGRAPHY = _STORAGE + "1"
FOR_PRESENTATION = _STORAGE + "1.1"
FOR_PROCESSING = _STORAGE + "1.1.1"
SECONDARY_CAPTURE = _STORAGE + "7"
RADIOGRAPHS = COMPUTED_RADIOGRAPHY, FOR_PRESENTATION, FOR_PROCESSING, SECONDARY_CAPTURE
CT = _STORAGE + "2", _STORAGE + "2.1", _STORAGE + "2.2"  # classic, enhanced, legacy converted

REPORTS = {
    "comprehensive": _STORAGE + "88.33",
    "comprehensive-3d": _STORAGE + "88.34",
    "enhanced": _STORAGE + "88.22",
}


def not_analysed(sop_class: str) -> str | None:
    """Why an object of this class is of no use to the node."""
    if sop_class in (*RADIOGRAPHS, *CT):
        return None
    name = UID(sop_class).name if UID(sop_class).keyword else "a private SOP class"
    return f"neither a radiograph nor a CT: {name}"
