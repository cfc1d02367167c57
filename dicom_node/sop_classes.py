"""The SOP classes that the node analyses, and those that it writes."""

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
SEGMENTATION = _STORAGE + "66.4"
PRESENTATION_STATE = _STORAGE + "11.1"
KEY_OBJECTS = _STORAGE + "88.59"  # rejection notes are of this class
_OUTPUTS = {
    "seg": SEGMENTATION,
    "summary": SECONDARY_CAPTURE,
    "presentation-state": PRESENTATION_STATE,
}
CREATED = {
    **{sop_class: output for output, sop_class in _OUTPUTS.items()},
    **dict.fromkeys(REPORTS.values(), "sr"),
    KEY_OBJECTS: "rejection note",
}


def of_output(output: str, sr_class: str) -> str:
    return REPORTS[sr_class] if output == "sr" else _OUTPUTS[output]


def name_of(sop_class: str) -> str:
    from pydicom.uid import UID  # slow to import

    return UID(sop_class).name if UID(sop_class).keyword else "a private SOP class"


def not_analysed(sop_class: str) -> str | None:
    """Why an object of this class is of no use to the node."""
    if sop_class in (*RADIOGRAPHS, *CT):
        return None
    return f"neither a radiograph nor a CT: {name_of(sop_class)}"
