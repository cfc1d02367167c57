"""Reading a DICOM file."""

import struct
import zlib
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.dataelem import RawDataElement
from pydicom.errors import BytesLengthException, InvalidDicomError
from pydicom.uid import ExplicitVRBigEndian, ExplicitVRLittleEndian, ImplicitVRLittleEndian

from dicom_node.findings import Unreadable

PARSING_ERRORS = (
    BytesLengthException,
    EOFError,
    InvalidDicomError,
    NotImplementedError,
    OSError,
    TypeError,
    ValueError,
    struct.error,
    zlib.error,
)
"""What pydicom raises on damaged bytes, when it reads a file or later, when it reads a value."""

PREAMBLE = 132  # bytes, with the prefix
_UNDEFINED_LENGTH = 0xFFFFFFFF
_BARE_STARTS = (b"\x02\x00", b"\x08\x00", b"\x00\x08")  # the first tag's group, with no preamble


def has_preamble(start: bytes) -> bool:
    return start[128:PREAMBLE] == b"DICM"


def read_dicom(path: Path, *, pixels: bool = True) -> Dataset:
    try:
        with path.open("rb") as file:
            start = file.read(PREAMBLE)
    except OSError as error:
        raise Unreadable(f"the file cannot be read: {error.strerror}") from error
    if not has_preamble(start) and not start.startswith(_BARE_STARTS):
        raise Unreadable("not a DICOM file" if start else "the file is empty")
    try:
        dataset = dcmread(path, force=True, stop_before_pixels=not pixels)
    except PARSING_ERRORS as error:
        raise Unreadable("the DICOM file is truncated or damaged") from error
    if _ends_early(dataset):
        raise Unreadable("the DICOM file is truncated")
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little_endian = dataset.original_encoding
        explicit = ExplicitVRLittleEndian if little_endian else ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = ImplicitVRLittleEndian if implicit else explicit
    return dataset


def _ends_early(dataset: Dataset) -> bool:
    """pydicom returns what there is of a file, even of its last value."""
    last = dataset.get_item(max(dataset.keys()), keep_deferred=True) if dataset else None
    if isinstance(last, RawDataElement) and last.value is not None:
        return len(last.value) < last.length < _UNDEFINED_LENGTH
    return last is None
