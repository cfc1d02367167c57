"""A file from the console, which takes the node's usual path but gets no DICOM results."""

import shutil
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, cast

from pydicom.uid import generate_uid

from dicom_node.config import Limits
from dicom_node.findings import Unreadable
from dicom_node.imaging.files import PREAMBLE, has_preamble, read_dicom
from dicom_node.ledger.arrivals import Caller
from dicom_node.ledger.identity import Identity
from dicom_node.ledger.tables import Lane
from dicom_node.operations.admin import Admin, CannotDo
from dicom_node.receive.intake import READ_WHOLE_MEGABYTES, Intake
from dicom_node.wire.part10 import FileMeta

_MOST_UNZIPPED = 4  # times the limit on an object
_ZIP_ERRORS = zipfile.BadZipFile, zlib.error, RuntimeError, EOFError

_Opener = Callable[[], AbstractContextManager[IO[bytes]]]


def upload(admin: Admin, intake: Intake, file: BinaryIO) -> int:
    """A DICOM file, a PNG or JPEG picture, or a ZIP of one study. Returns its study's number."""
    try:
        members, identities = [], []
        for member in _members(file, admin.config.limits, intake.spool.folder):
            with member() as opened, suppress(ValueError):  # a disc has a viewer on it, too
                meta = FileMeta.read(stream := cast(BinaryIO, opened))
                if meta.sop_class_uid.startswith("1.2.840.10008.5."):
                    members.append(member)
                    identities.append(Identity.read(stream, meta))
        if not members:
            raise CannotDo("the file holds no DICOM image")
        if len({each.ct_study for each in identities if each.study_instance_uid}) > 1:
            raise CannotDo("the ZIP file holds several studies: upload one at a time")
        # A study of its own, so that the same image from the PACS is still new.
        first = next((each for each in identities if each.study_instance_uid), identities[0])
        identity = replace(first, key=uuid.uuid4().hex, ct_study=uuid.uuid4().hex)
        for member in members:
            with member() as opened:
                caller = Caller("upload", admin.name, Lane.UPLOAD)
                answer = intake.accept_file(caller, cast(BinaryIO, opened), identity)
            if answer.status or not answer.entry:
                raise CannotDo(answer.reason)
            study = answer.entry.study
    except _ZIP_ERRORS as error:
        raise CannotDo("the ZIP file is damaged or has a password") from error
    intake.arrivals.hurry(study)
    intake.on_job()
    return study


def _members(file: BinaryIO, limits: Limits, scratch: Path) -> list[_Opener]:
    start = file.read(PREAMBLE)
    file.seek(0)
    if has_preamble(start):
        return [partial(_rewound, file)]
    if not start.startswith(b"PK"):
        return [partial(_rewound, _as_dicom(file, scratch))]
    archive = zipfile.ZipFile(file)
    entries = [x for x in archive.infolist() if not PurePosixPath(x.filename).name.startswith(".")]
    most = _MOST_UNZIPPED * limits.object_megabytes
    if len(entries) > limits.slices or sum(entry.file_size for entry in entries) > most << 20:
        raise CannotDo(f"a ZIP file may hold {limits.slices} files and {most} MB")
    return [partial(archive.open, entry) for entry in entries]


def _rewound(file: BinaryIO) -> AbstractContextManager[BinaryIO]:
    file.seek(0)
    return nullcontext(file)


def _as_dicom(file: BinaryIO, scratch: Path) -> BinaryIO:
    """A picture, or a data set without a file's head."""
    # Slow to import, and seldom needed.
    from dicom_node.imaging.photograph import is_photograph, read_photograph

    with tempfile.NamedTemporaryFile(dir=scratch) as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        if copy.tell() > READ_WHOLE_MEGABYTES << 20:
            raise CannotDo("the file is too large for a picture, and is neither DICOM nor ZIP")
        try:
            path = Path(copy.name)
            dataset = read_photograph(path) if is_photograph(path) else read_dicom(path)
            dataset.setdefault("SOPInstanceUID", generate_uid())
            dataset.save_as(converted := BytesIO(), enforce_file_format=True)
        except (Unreadable, AttributeError, ValueError) as error:
            raise CannotDo(f"upload DICOM, PNG, JPEG or ZIP; this fails as: {error}") from error
    return converted
