"""DIMSE command sets (PS3.7), as dictionaries by keyword."""

import struct
from enum import IntEnum
from functools import cache
from typing import Any

from pydicom.datadict import DicomDictionary, tag_for_keyword

Command = dict[str, Any]

RESPONSE = 0x8000
NO_DATA_SET = 0x0101
SUCCESS = 0x0000
_HEAD = struct.Struct("<2xHI")


class Request(IntEnum):
    C_STORE = 0x0001
    C_FIND = 0x0020
    C_MOVE = 0x0021
    C_ECHO = 0x0030
    N_EVENT_REPORT = 0x0100
    N_ACTION = 0x0130


def encode(command: Command) -> bytes:
    parts = []
    for (tag, vr), value in sorted((_entry(key), value) for key, value in command.items()):
        data = struct.pack("<H", value) if vr == "US" else padded(value, vr)
        parts.append(_HEAD.pack(tag, len(data)) + data)
    body = b"".join(parts)
    return _HEAD.pack(0, 4) + struct.pack("<I", len(body)) + body


def decode(data: bytes) -> Command:
    """Raises `struct.error`."""
    command: Command = {}
    offset = 0
    while offset < len(data):
        tag, length = _HEAD.unpack_from(data, offset)
        offset += _HEAD.size + length
        value = data[offset - length : offset]
        vr, *_, keyword = DicomDictionary.get(tag, ("", ""))
        if vr == "US" and value:
            (command[keyword],) = struct.unpack("<H", value)
        elif vr in ("UI", "AE", "LO"):
            command[keyword] = value.decode("latin-1").replace("\0", "").strip()[:64]
    return command


def response_to(request: Command, status: int, comment: str = "") -> Command:
    repeated = "AffectedSOPClassUID", "AffectedSOPInstanceUID", "EventTypeID"
    return {
        **{key: request[key] for key in repeated if key in request},
        **({"ErrorComment": comment[:64]} if comment else {}),
        "CommandField": request["CommandField"] | RESPONSE,
        "MessageIDBeingRespondedTo": request.get("MessageID", 0),
        "Status": status,
    }


def padded(text: str, vr: str) -> bytes:
    return text.encode("latin-1", "replace") + (b"\0" if vr == "UI" else b" ") * (len(text) % 2)


@cache
def _entry(keyword: str) -> tuple[int, str]:
    tag = tag_for_keyword(keyword) or 0
    return tag, DicomDictionary[tag][0]
