"""Whose study an object says that it belongs to."""

import hashlib
import uuid
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING, BinaryIO, Self

if TYPE_CHECKING:
    from pydicom import Dataset

    from dicom_node.wire.part10 import FileMeta

# Ledgers hold hashes of these for good. The first three tell one CT study from another.
_TAGS = 0x100020, 0x100010, 0x20000D, 0x80050, 0x100030, 0x100021
_STUDY_DATE, _LAST = 0x80020, 0x20000D
_LONGEST = 256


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
    def read(cls, file: BinaryIO, meta: "FileMeta") -> Self:
        """From a file that is at its data set. A worker will say what is wrong with a bad one."""
        from pydicom.filereader import read_dataset  # slow to import

        try:
            known = meta.syntax.is_transfer_syntax
            header = read_dataset(
                file,
                known and meta.syntax.is_implicit_VR,
                not known or meta.syntax.is_little_endian,
                stop_when=lambda tag, *_: int(tag) > _LAST,
                specific_tags=[*_TAGS, _STUDY_DATE],
            )
            return cls._of(header)
        except Exception:  # pydicom raises many kinds
            return cls.unknown()

    @classmethod
    def _of(cls, header: "Dataset") -> Self:
        *values, day = (
            str(header[tag].value or "") if tag in header else "" for tag in (*_TAGS, _STUDY_DATE)
        )
        patient_id, name, study, accession = (_storable(value) for value in values[:4])
        hashes = _hash(values), _hash(values[:3])
        return cls(*hashes, study, patient_id, name, accession, _iso(day))

    def row(self) -> dict[str, str | None]:
        return {key: value for key, value in vars(self).items() if key != "ct_study"}


def _hash(values: list[str]) -> str:
    return hashlib.sha256("\0".join(values).encode(errors="replace")).hexdigest()


def _storable(text: str) -> str:
    return text.replace("\0", "").strip()[:_LONGEST].encode(errors="replace").decode()


def _iso(day: str) -> str | None:
    try:
        return date.fromisoformat(day.strip().replace(".", "")).isoformat()
    except ValueError:
        return None
