"""How an object enters the ledger."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select, update

from dicom_node.ledger import tallies
from dicom_node.ledger.audit import Act, acting
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.identity import Identity
from dicom_node.ledger.retraction import reject
from dicom_node.ledger.tables import Lane, State, instances, jobs, pulls, studies, unindexed

_PULL_SECONDS = 900  # in case the command that pulls is killed

# Built once, since they run for every object that arrives.
_NEW_INSTANCE = insert(instances)
_NEW_JOB = insert(jobs).returning(jobs.c.id)
_NEW_STUDY = insert(studies).returning(studies.c.id)
_STUDY = select(studies.c.id).where(studies.c.key == bindparam("key"))
_PULLING = select(pulls).where(
    pulls.c.study_instance_uid == bindparam("uid"), pulls.c.until > bindparam("now")
)
_PUT_OFF = (
    update(jobs)
    .where(jobs.c.ct_study == bindparam("ct"), jobs.c.study_id == _STUDY.scalar_subquery())
    .where(unindexed(jobs.c.state) == State.WAITING)
    .values(due_at=bindparam("due"))
    .returning(jobs.c.study_id, jobs.c.id)
)


@dataclass(frozen=True)
class Caller:
    ae_title: str
    address: str
    lane: Lane | None = None  # where it is not the one that the object's class implies

    def __str__(self) -> str:
        return f"{self.ae_title} from {self.address}"


@dataclass(frozen=True)
class Arrival:
    caller: Caller
    identity: Identity
    sop_class_uid: str
    sop_instance_uid: str


class Entry(NamedTuple):
    study: int
    job: int
    is_new: bool = True


class Arrivals:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._audited = deque[tuple[int, Caller]](maxlen=256)  # a CT is one line, not thousands

    def receive(self, arrival: Arrival, file: str, wait: float = 0, is_ct: bool = False) -> Entry:
        """A slice of a CT joins its study's waiting job, and starts the wait anew."""
        identity, due_at = arrival.identity, self._ledger.clock() + wait
        if is_ct:
            with acting(self._ledger, str(arrival.caller), alone=False) as act:
                waiting = {"ct": identity.ct_study, "key": identity.key, "due": due_at}
                if joined := act.connection.execute(_PUT_OFF, waiting).first():
                    return self._add(act, arrival, Entry(joined.study_id, joined.id, False), file)
        with acting(self._ledger, str(arrival.caller)) as act:
            pulling = {"uid": identity.study_instance_uid, "now": act.at}
            usual = Lane.CT if is_ct else Lane.RADIOGRAPH
            usual = Lane.PULLED if act.connection.scalar(_PULLING, pulling) else usual
            job = {
                "ct_study": identity.ct_study if is_ct else None,
                "lane": arrival.caller.lane or usual,
                "state": State.WAITING,
                "due_at": due_at,
                "holds_files": True,
            }
            return self._add(act, arrival, _new_job(act, identity, job), file)

    def drop(self, arrival: Arrival, state: State, reason: str) -> Entry:
        """Note an object that is not kept."""
        with acting(self._ledger, str(arrival.caller)) as act:
            job = {"state": state, "reason": reason, "finished_at": act.at}
            entry = self._add(act, arrival, _new_job(act, arrival.identity, job), None)
            act.record(state, entry.study, entry.job, reason)
            tallies.add(act.connection, (tallies.JOBS, state, 1))
            return entry

    def reject(self, caller: Caller, named: Collection[tuple[str, str]]) -> int:
        """Each is a study's UID with an image's or a series'. Returns the reports retracted."""
        with acting(self._ledger, str(caller)) as act:
            return reject(act, named)

    def hurry(self, study: int) -> None:
        """Nothing more is coming."""
        waiting = update(jobs).where(jobs.c.study_id == study, jobs.c.state == State.WAITING)
        with self._ledger.writing() as connection:
            connection.execute(waiting.values(due_at=self._ledger.clock()))

    @contextmanager
    def pulling(self, study_instance_uid: str) -> Iterator[None]:
        """Meanwhile the study's images count as pulled, though the PACS may not say who asked."""
        forget = delete(pulls).where(pulls.c.study_instance_uid == study_instance_uid)
        with self._ledger.writing() as connection:
            connection.execute(forget)
            until = self._ledger.clock() + _PULL_SECONDS
            connection.execute(insert(pulls).values((study_instance_uid, until)))
        try:
            yield
        finally:
            with self._ledger.writing() as connection:
                connection.execute(forget)

    def _add(self, act: Act, arrival: Arrival, entry: Entry, file: str | None) -> Entry:
        instance = {
            "job_id": entry.job,
            "file": file,
            "sop_class_uid": arrival.sop_class_uid,
            "sop_instance_uid": arrival.sop_instance_uid,
            "calling_ae_title": arrival.caller.ae_title,
            "received_at": act.at,
        }
        act.connection.execute(_NEW_INSTANCE, instance)
        if entry.is_new or (entry.job, arrival.caller) not in self._audited.copy():
            act.record("received", entry.study, entry.job, arrival.sop_instance_uid)
            self._audited.append((entry.job, arrival.caller))
        return entry


def _new_job(act: Act, identity: Identity, job: Mapping[str, object]) -> Entry:
    study = act.connection.scalar(_STUDY, {"key": identity.key})
    study = study or act.connection.scalar(_NEW_STUDY, identity.row() | {"received_at": act.at})
    return Entry(study, act.connection.execute(_NEW_JOB, {**job, "study_id": study}).scalar_one())
