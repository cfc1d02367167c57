"""Reading the headers of thousands of CT slices, which are nearly all the same.

Of a plain slice only the top-level standard attributes are taken, and a value that repeats the
last slice's is not parsed again. Any other file is left to pydicom.
"""

from pathlib import Path

from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.tag import BaseTag
from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian, ImplicitVRLittleEndian

from dicom_node.elements import Raw, scan
from dicom_node.imaging.files import PARSING_ERRORS, PREAMBLE, has_preamble, read_dicom
from dicom_node.sop_classes import CT

_LONGEST_HEADER = 1 << 16
_CLASS, _SYNTAX, _AFTER_META, _PIXELS = 0x20002, 0x20010, 0x30000, 0x7FE00010
_INTERPRETING = 0x80005, 0x280103  # the character set, and whether pixels are signed


class HeaderReader:
    def __init__(self) -> None:
        self._last_raw: Raw = {}
        self._last: dict[BaseTag, object] = {}

    def read(self, path: Path) -> Dataset:
        """Raises `Unreadable`."""
        try:
            with path.open("rb") as file:
                return self._plain_slice(file.read(_LONGEST_HEADER))
        except (*PARSING_ERRORS, KeyError):
            return read_dicom(path, pixels=False)

    def _plain_slice(self, data: bytes) -> Dataset:
        meta, start = scan(data, PREAMBLE, False, _AFTER_META)
        sop_class, syntax = (meta[tag][1].rstrip(b"\0 ").decode() for tag in (_CLASS, _SYNTAX))
        is_odd = syntax in (DeflatedExplicitVRLittleEndian, ExplicitVRBigEndian)
        if is_odd or sop_class != CT[0] or not has_preamble(data):
            raise ValueError
        implicit = syntax == ImplicitVRLittleEndian
        raw, _ = scan(data, start, implicit, _PIXELS)
        earlier = self._last_raw
        if any(raw.get(tag) != earlier.get(tag) for tag in _INTERPRETING):
            earlier = {}
        # pydicom puts each value that it parses back into the dictionary that it was given.
        parsed = dict(zip(self._last_raw, self._last.items(), strict=False))
        elements = dict(
            parsed[tag] if earlier.get(tag) == value else _element(tag, *value, implicit)
            for tag, value in raw.items()
        )
        header = Dataset(elements)  # type: ignore[arg-type]
        header.set_original_encoding(implicit, True)
        self._last_raw, self._last = raw, elements
        if header.get("SOPClassUID") != sop_class:
            raise ValueError
        return header


def _element(tag: int, vr: bytes | None, value: bytes, implicit: bool) -> tuple[BaseTag, object]:
    key, name = BaseTag(tag), vr.decode() if vr else None
    return key, RawDataElement(key, name, len(value), value, 0, implicit, True)
