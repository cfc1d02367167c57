"""The head that a DICOM file has before its data set (PS3.10)."""

import struct
from typing import BinaryIO, NamedTuple

from pydicom import Dataset
from pydicom.filereader import read_dataset, read_preamble
from pydicom.uid import (
    PYDICOM_IMPLEMENTATION_UID,
    UID,
    DeflatedExplicitVRLittleEndian,
    ExplicitVRBigEndian,
    ImplicitVRLittleEndian,
)

from dicom_node.wire.commands import padded

_CLASS, _INSTANCE = 0x80016, 0x80018


def read_until(file: BinaryIO, syntax: UID, last: int, wanted: list[int]) -> Dataset:
    """Of a data set's first tags, those that are wanted."""
    encoding = syntax == ImplicitVRLittleEndian, syntax != ExplicitVRBigEndian
    return read_dataset(
        file, *encoding, stop_when=lambda tag, *_: int(tag) > last, specific_tags=wanted
    )


class FileMeta(NamedTuple):
    sop_class_uid: str
    sop_instance_uid: str
    syntax: UID

    @classmethod
    def read(cls, file: BinaryIO) -> "FileMeta":
        """Leaves the file at its data set. Raises `ValueError`.

        The data set's own UIDs count, since editors often leave the old ones in the head.
        """
        try:
            read_preamble(file, force=False)
            meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
            syntax, start = UID(meta.TransferSyntaxUID), file.tell()
            own = Dataset()
            if syntax != DeflatedExplicitVRLittleEndian:
                own = read_until(file, syntax, _INSTANCE, [_CLASS, _INSTANCE])
                file.seek(start)
            sop_class = own.get("SOPClassUID") or meta.MediaStorageSOPClassUID
            sop_instance = own.get("SOPInstanceUID") or meta.MediaStorageSOPInstanceUID
            return cls(str(sop_class), str(sop_instance), syntax)
        except Exception as error:  # pydicom raises many kinds
            raise ValueError("not a DICOM file, or one without its file meta header") from error

    def encode(self) -> bytes:
        body = struct.pack("<HH2s2xI", 2, 1, b"OB", 2) + b"\0\1"
        for element, uid in zip((2, 3, 16, 18), (*self, PYDICOM_IMPLEMENTATION_UID), strict=True):
            value = padded(uid[:64], "UI")
            body += struct.pack("<HH2sH", 2, element, b"UI", len(value)) + value
        return bytes(128) + b"DICM" + struct.pack("<HH2sHI", 2, 0, b"UL", 4, len(body)) + body
