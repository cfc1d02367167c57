"""The top-level standard attributes of a little endian data set, as unparsed bytes.

It tells, far faster than pydicom could parse them, which values repeat from slice to slice.
"""

import struct

from pydicom.valuerep import EXPLICIT_VR_LENGTH_32, VR

_DELIMITERS, _ITEM, _UNDEFINED_LENGTH = 0xFFFE, 0xE000, 0xFFFFFFFF
_HEADS = {vr.encode(): 12 if vr in EXPLICIT_VR_LENGTH_32 else 8 for vr in VR}
_explicit, _implicit = struct.Struct("<HH2sH").unpack_from, struct.Struct("<HHI").unpack_from

Raw = dict[int, tuple[bytes | None, bytes]]  # by tag, the VR and the value


def scan(data: bytes, at: int, implicit: bool, end: int) -> tuple[Raw, int]:
    """Up to the tag `end`, and where that is. Raises `KeyError` or `struct.error`."""
    raw: Raw = {}
    depth, vr, head = 0, None, 8
    while True:
        if implicit:
            group, element, length = _implicit(data, at)
        else:
            group, element, vr, length = _explicit(data, at)
        if not depth and (tag := group << 16 | element) >= end:
            return raw, at
        if not implicit:
            head = 8 if group == _DELIMITERS else _HEADS[vr or b""]
            if head == 12 or group == _DELIMITERS:
                length = int.from_bytes(data[at + head - 4 : at + head], "little")
        at += head
        if length == _UNDEFINED_LENGTH:
            depth += 1  # a sequence or an item, which has to be stepped through
        elif group == _DELIMITERS and element != _ITEM:
            depth -= 1
        else:
            if not (depth or group & 1 or vr == b"SQ"):
                raw[tag] = vr, data[at : at + length]
            at += length
