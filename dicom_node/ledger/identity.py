"""Whose study an object says that it belongs to."""

import hashlib
import struct
import uuid
from dataclasses import dataclass
from datetime import date
from typing import BinaryIO, Self

from pydicom import Dataset
from pydicom.uid import ImplicitVRLittleEndian

from dicom_node.elements import scan
from dicom_node.wire.part10 import FileMeta, read_until

# Ledgers hold hashes of these for good. The first three tell one CT study from another.
_TAGS = 0x100020, 0x100010, 0x20000D, 0x80050, 0x100030, 0x100021
_STUDY_DATE, _LAST = 0x80020, 0x20000D
_CHARACTER_SET = 0x80005
_LONGEST = 256
_MOST_RECENT = 64
_recent: dict[object, "Identity"] = {}  # a CT's slices all have the same


@dataclass(frozen=True)
class Identity:
    key: str
    ct_study: str
    study_instance_uid: str = ""
    patient_id: str = ""
    patient_name: str = ""
    accession_number: str = ""
    study_date: str | None = None

    @classmethod
    def unknown(cls) -> Self:
        return cls(uuid.uuid4().hex, uuid.uuid4().hex)

    @classmethod
    def read(cls, file: BinaryIO, meta: FileMeta) -> "Identity":
        """From a file that is at its data set. A worker will say what is wrong with a bad one."""
        start, same = file.tell(), _raw_identity(file, meta)
        if same and (identity := _recent.get(same)):
            return identity
        file.seek(start)
        try:
            identity = cls._of(read_until(file, meta.syntax, _LAST, [*_TAGS, _STUDY_DATE]))
        except Exception:  # pydicom raises many kinds
            return cls.unknown()
        if len(_recent) > _MOST_RECENT:
            _recent.clear()
        _recent[same] = identity
        return identity

    @classmethod
    def _of(cls, header: Dataset) -> Self:
        *values, day = (
            str(header[tag].value or "") if tag in header else "" for tag in (*_TAGS, _STUDY_DATE)
        )
        patient_id, name, study, accession = (_storable(value) for value in values[:4])
        hashes = _hash(values), _hash(values[:3])
        return cls(*hashes, study, patient_id, name, accession, _iso(day))

    def row(self) -> dict[str, str | None]:
        return {key: value for key, value in vars(self).items() if key != "ct_study"}


def _raw_identity(file: BinaryIO, meta: FileMeta) -> object:
    """The bytes that decide it, or None if they are not quickly found."""
    try:
        raw, _ = scan(file.read(1 << 14), 0, meta.syntax == ImplicitVRLittleEndian, _LAST + 1)
        return raw[_LAST], *(raw.get(tag) for tag in (*_TAGS, _STUDY_DATE, _CHARACTER_SET))
    except (KeyError, struct.error):
        return None


def _hash(values: list[str]) -> str:
    return hashlib.sha256("\0".join(values).encode(errors="replace")).hexdigest()


def _storable(text: str) -> str:
    return text.replace("\0", "").strip()[:_LONGEST].encode(errors="replace").decode()


def _iso(day: str) -> str | None:
    try:
        return date.fromisoformat(day.strip().replace(".", "")).isoformat()
    except ValueError:
        return None
