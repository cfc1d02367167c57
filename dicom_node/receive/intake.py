"""What becomes of an object that has arrived, by whichever protocol."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import BinaryIO, NamedTuple

from pydicom.uid import DeflatedExplicitVRLittleEndian, ExplicitVRLittleEndian

from dicom_node import events, sop_classes
from dicom_node.config import Config
from dicom_node.ledger.arrivals import Arrival, Arrivals, Caller, Entry
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.identity import Identity
from dicom_node.ledger.spool import Draft
from dicom_node.ledger.tables import State
from dicom_node.receive.rejection_note import rejected_by
from dicom_node.wire.commands import SUCCESS
from dicom_node.wire.part10 import FileMeta
from dicom_node.wire.transport import Broken

OUT_OF_RESOURCES, CANNOT_UNDERSTAND = 0xA700, 0xC000
_MEGABYTE = 1 << 20
READ_WHOLE_MEGABYTES = 400  # a radiograph is, by its worker; a CT is read frame by frame
_NOTE_MEGABYTES = 16

Pieces = Iterable[bytes | memoryview]


class Answer(NamedTuple):
    """With any status but success, the sender must keep the object."""

    status: int
    reason: str = ""
    entry: Entry | None = None


class Intake:
    def __init__(self, ledger: Ledger, config: Config, on_job: Callable[[], None]) -> None:
        self.arrivals, self.spool, self.on_job = Arrivals(ledger), ledger.spool, on_job
        self._limits, self._quiet_seconds = config.limits, config.ct.quiet_seconds

    def accept(
        self, caller: Caller, meta: FileMeta, pieces: Pieces, identity: Identity | None = None
    ) -> Answer:
        """`pieces` is the data set. Its own header gives the identity, unless one is passed."""
        try:
            if self.spool.free_megabytes() < self._limits.free_megabytes:
                answer = Answer(OUT_OF_RESOURCES, "the disk is below its free-space mark")
            else:
                with self.spool.draft() as draft:
                    answer = self._accept(caller, meta, pieces, identity, draft)
        except Broken:
            raise
        except Exception as error:  # a full disk, a database that is away, or anything else
            answer = Answer(OUT_OF_RESOURCES, events.without_header_values(error))
        about = {"study": answer.entry.study, "job": answer.entry.job} if answer.entry else {}
        if answer.status != SUCCESS:
            events.error("refused", **about, caller=str(caller), reason=answer.reason)
        elif answer.reason:
            events.info("dropped", **about, caller=str(caller), reason=answer.reason)
        elif answer.entry and answer.entry.is_new:
            events.info("received", **about, caller=str(caller))
            self.on_job()
        return answer

    def accept_file(
        self, caller: Caller, file: BinaryIO, identity: Identity | None = None
    ) -> Answer:
        """Raises `ValueError` for a file that is not DICOM."""
        meta = FileMeta.read(file)
        return self.accept(caller, meta, iter(partial(file.read, _MEGABYTE), b""), identity)

    def _accept(
        self, caller: Caller, meta: FileMeta, pieces: Pieces, given: Identity | None, draft: Draft
    ) -> Answer:
        sop_class, file = meta.sop_class_uid, draft.file
        if meta.syntax == DeflatedExplicitVRLittleEndian:  # so that its true size meets the limit
            meta, pieces = meta._replace(syntax=ExplicitVRLittleEndian), _inflated(pieces)
        start = file.write(meta.encode())
        problem = _copy(pieces, file, self._most_megabytes(sop_class))
        file.seek(start)
        arrival = Arrival(caller, given or Identity.read(file, meta), *meta[:2])
        # A PACS that forwards whole studies would retry for ever whatever we refused.
        if reason := sop_classes.not_analysed(sop_class):
            is_note = sop_class == sop_classes.KEY_OBJECTS and not caller.lane
            if is_note and (named := rejected_by(file)):
                count = self.arrivals.reject(caller, named)
                reason = f"a rejection note, which retracted {count} of the node's reports"
            return Answer(SUCCESS, reason, self.arrivals.drop(arrival, State.DECLINED, reason))
        if problem:
            entry = self.arrivals.drop(arrival, State.FAILED, problem)
            return Answer(CANNOT_UNDERSTAND, problem, entry)
        is_ct = sop_class in sop_classes.CT
        wait = self._quiet_seconds if is_ct or sop_class == sop_classes.FOR_PROCESSING else 0
        entry = self.arrivals.receive(arrival, draft.sync(), wait, is_ct)
        draft.kept = True  # only now, or each retry while the database is away would leave a file
        return Answer(SUCCESS, "", entry)

    def _most_megabytes(self, sop_class: str) -> int:
        """Of an object that is dropped, only the header is wanted."""
        if sop_class in sop_classes.CT:
            return self._limits.object_megabytes
        if sop_class in sop_classes.RADIOGRAPHS:
            return min(self._limits.object_megabytes, READ_WHOLE_MEGABYTES)
        return _NOTE_MEGABYTES if sop_class == sop_classes.KEY_OBJECTS else 1


def _copy(pieces: Pieces, file: BinaryIO, most_megabytes: int) -> str | None:
    """Returns what is wrong, if it has to stop early."""
    room = most_megabytes * _MEGABYTE
    try:
        for piece in pieces:
            room -= file.write(piece)
            if room < 0:
                return f"the object is past the limit of {most_megabytes} MB"
    except zlib.error:
        return "the object is deflated, and damaged"
    return None


def _inflated(pieces: Pieces) -> Iterator[bytes]:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    for piece in pieces:
        while piece and not inflater.eof:
            yield inflater.decompress(piece, _MEGABYTE)
            piece = inflater.unconsumed_tail
    yield inflater.flush()
