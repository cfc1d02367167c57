"""The results that destinations are owed. They are retried for as long as it takes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, bindparam, insert, select, text, update

from dicom_node.findings import Result
from dicom_node.ledger import tallies
from dicom_node.ledger.audit import Act, acting
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import Lease, Queue, backoff
from dicom_node.ledger.tables import State, destinations, jobs, outbox, unindexed

_NEW = insert(outbox)
_JOB = select(jobs.c.study_id, jobs.c.finished_at).where(jobs.c.id == bindparam("job"))
_NAME = text("INSERT INTO destinations (name) VALUES (:name) ON CONFLICT DO NOTHING")


@dataclass(frozen=True)
class Delivery:
    lease: Lease
    study: int
    job: int
    sop_class_uid: str
    sop_instance_uid: str
    path: Path
    offers: int


class Outbox:
    """That of one destination."""

    def __init__(self, ledger: Ledger, destination: str) -> None:
        self._ledger, self._name = ledger, destination
        paused = select(destinations.c.name).filter_by(name=destination, paused=True).exists()
        only = outbox.c.destination == destination, ~paused
        self.queue = Queue(ledger, outbox, only, on_claim={"offers": outbox.c.offers + 1})

    def claim(self) -> Delivery | None:
        """Only once the destination is reached: from here on it may hold the result."""
        with self._ledger.writing(alone=False) as connection:
            if not (claimed := self.queue.claim(connection)):
                return None
            lease, row = claimed
            study = connection.scalar(_JOB, {"job": row.job_id})
        uids, path = (row.sop_class_uid, row.sop_instance_uid), self._ledger.spool.path(row.file)
        return Delivery(lease, study, row.job_id, *uids, path, row.offers)

    def delivered(self, delivery: Delivery, warning: str | None) -> None:
        with acting(self._ledger) as act:
            self.queue.finish(act.connection, delivery.lease, State.DELIVERED, reason=warning)
            _count(act, self._name, delivery.job, delivery.sop_instance_uid)

    def committing(self, delivery: Delivery, transaction_uid: str, seconds: float) -> None:
        """Unless the destination commits to it in that time, it is sent again."""
        with acting(self._ledger) as act:
            due = {"transaction_uid": transaction_uid, "due_at": act.at + seconds, "reason": None}
            self.queue.change(act.connection, delivery.lease, state=State.COMMITTING, **due)
            what = f"{delivery.sop_instance_uid} to {self._name}"
            act.record("sent", delivery.study, delivery.job, what)

    def postpone(self, delivery: Delivery, reason: str, *, may_be_stored: bool) -> None:
        offers = delivery.offers - (not may_be_stored)
        with self._ledger.writing() as connection:
            self.queue.postpone(connection, delivery.lease, reason=reason, offers=offers)

    def note_problem(self, problem: str | None) -> None:
        """One that is the destination's, and no single result's."""
        with self._ledger.writing() as connection:
            change_destination(connection, self._name, problem=problem)


def owe(
    act: Act,
    job: int,
    finding: int | None,
    results: Mapping[Result, Sequence[str]],
    files: Mapping[bytes, str],
    held_because: str | None = None,
) -> None:
    if rows := [
        {
            "job_id": job,
            "finding_id": finding,
            "destination": destination,
            "file": files[result.data],
            "sop_class_uid": result.sop_class_uid,
            "sop_instance_uid": result.sop_instance_uid,
            "series_instance_uid": result.series_instance_uid,
            "state": State.HELD if held_because else State.WAITING,
            "reason": held_because,
            "due_at": None if held_because else act.at,
        }
        for result, names in results.items()
        for destination in names
    ]:
        act.connection.execute(_NEW, rows)


def send_again(act: Act, *which: ColumnElement[bool]) -> list[int]:
    """Make these rows due now, if their bytes are still held. Returns the job of each."""
    due = {"state": State.WAITING, "due_at": act.at, "failures": 0, "reason": None}
    change = update(outbox).where(*which, unindexed(outbox.c.file).is_not(None)).values(due)
    job_ids = list(act.connection.scalars(change.returning(outbox.c.job_id)))
    for job in set(job_ids):
        act.connection.execute(update(jobs).filter_by(id=job).values(holds_files=True))
    return job_ids


def settle(ledger: Ledger, transaction_uid: str, committed: list[str], failed: list[str]) -> None:
    """Take a destination's storage commitment report."""
    asked = select(outbox).filter_by(transaction_uid=transaction_uid)
    with acting(ledger) as act:
        connection = act.connection
        for row in connection.execute(asked.with_for_update()).all():
            this, uid = update(outbox).filter_by(id=row.id), row.sop_instance_uid
            if row.state == State.COMMITTING and uid in failed:
                again = {"due_at": act.at + backoff(row.failures), "failures": row.failures + 1}
                reason = "the destination stored it, but would not commit to it"
                connection.execute(this.values(state=State.WAITING, reason=reason, **again))
            elif row.state == State.COMMITTING and uid in committed:
                final = {"state": State.DELIVERED, "due_at": None, "finished_at": act.at}
                connection.execute(this.values(final))
                _count(act, row.destination, row.job_id, uid)


def change_destination(connection: Connection, name: str, **values: object) -> None:
    connection.execute(_NAME, {"name": name})
    connection.execute(update(destinations).filter_by(name=name).values(values))


def _count(act: Act, destination: str, job: int, sop_instance_uid: str) -> None:
    study, ready_at = act.connection.execute(_JOB, {"job": job}).one()
    act.record(State.DELIVERED, study, job, f"{sop_instance_uid} to {destination}")
    timing = tallies.timing("deliver", act.at - (ready_at or act.at))
    tallies.add(act.connection, (tallies.DELIVERED, destination, 1), *timing)
