"""Sequence items as Explicit VR Little Endian bytes.

A report has hundreds of nested items, and a CT's SEG thousands. As pydicom objects they would
take longer to build and write than all of the analysis.
"""

import struct
from collections.abc import Sequence
from functools import cache

from pydicom import Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag, Tag

from dicom_node.findings import Concept

Value = str | float | Sequence[str | float] | Sequence[bytes] | None
Attributes = dict[str, Value]

_BINARY = {"US": "H", "UL": "I", "SL": "i", "FL": "f", "FD": "d"}
_LONG = {"SQ", "UT"}


def item(**attributes: Value) -> bytes:
    """By keyword. A sequence is a list of items, and an attribute that is None is left out."""
    parts: list[bytes] = []
    for (tag, vr), value in sorted((_entry(k), v) for k, v in attributes.items() if v is not None):
        data, layout = _encoded(vr, value), "<HH2s2xI" if vr in _LONG else "<HH2sH"
        parts += struct.pack(layout, tag >> 16, tag & 0xFFFF, vr.encode(), len(data)), data
    return struct.pack("<HHI", 0xFFFE, 0xE000, sum(map(len, parts))) + b"".join(parts)


def add(dataset: Dataset, **attributes: Value) -> None:
    for keyword, value in attributes.items():
        if value is not None:
            tag, vr = _entry(keyword)
            data = _encoded(vr, value)
            dataset[tag] = RawDataElement(Tag(tag), vr, len(data), data, 0, False, True)


@cache
def coded(concept: Concept) -> tuple[bytes]:
    """A code sequence."""
    value, scheme, meaning = concept.value, concept.scheme, concept.meaning
    return (item(CodeValue=value, CodingSchemeDesignator=scheme, CodeMeaning=meaning),)


@cache
def _entry(keyword: str) -> tuple[int, str]:
    tag: BaseTag = Tag(keyword)
    return int(tag), dictionary_VR(tag)


def _encoded(vr: str, value: Value) -> bytes:
    values = [value] if isinstance(value, str | int | float) else list(value or ())
    if vr == "SQ":
        return b"".join(each for each in values if isinstance(each, bytes))
    if vr == "AT":
        return struct.pack("<HH", *divmod(_entry(str(value))[0], 0x10000))
    if vr in _BINARY:
        return struct.pack(f"<{len(values)}{_BINARY[vr]}", *values)
    text = "\\".join(f"{x:.9g}" if isinstance(x, float) else str(x) for x in values).encode()
    return text + (b"\0" if vr == "UI" else b" ") * (len(text) % 2)
