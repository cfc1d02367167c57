"""A job's way through the ledger, from its claim to its findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, insert, or_, select, update

from dicom_node.findings import Result
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import Lease, LeaseLost, Queue
from dicom_node.ledger.tables import State, findings, instances, jobs, outbox

MOST_FAILURES = 3
_RETRY_SECONDS = 1


@dataclass(frozen=True)
class Job:
    lease: Lease
    ct_study: str | None


@dataclass(frozen=True)
class Received:
    path: Path
    received_at: float
    calling_ae_title: str


@dataclass(frozen=True)
class Report:
    fingerprint: str
    content: Mapping[str, object]
    results: Mapping[Result, Sequence[str]]  # with the destinations of each
    basis: Mapping[str, object] | None = None


@dataclass(frozen=True)
class Ending:
    """How a job's run came out."""

    study_instance_uid: str | None
    reports: Sequence[Report] = ()
    otherwise: State = State.DUPLICATE  # the job's state if none of its reports is new
    reason: str = "this has been reported already"
    again_at: float | None = None  # for a CT with slices missing
    bases_seen: int = 0


class Jobs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.queue, self.clock = Queue(ledger, jobs), ledger.clock

    def claim(self, seconds: float) -> Job | None:
        with self._ledger.engine.begin() as connection:
            for row in self.queue.claim(connection, seconds):
                return Job(Lease(row.id, row.lease, row.failures), row.ct_study)
        return None

    def received(self, job: Job) -> list[Received]:
        """The job's object, or every CT image of its study that is still held. Oldest first."""
        return self._held(_scope(job))

    def others(self, sop_class: str, study: str | None) -> list[Received]:
        """Objects of a class that are in this study, or whose study is not known yet."""
        may_be = or_(jobs.c.study_instance_uid == study, jobs.c.due_at.is_not(None))
        return self._held(may_be, instances.c.sop_class_uid == sop_class)

    def _held(self, *conditions: ColumnElement[bool]) -> list[Received]:
        held = select(instances).join(jobs).where(*conditions, instances.c.file.is_not(None))
        with self._ledger.engine.connect() as connection:
            return [
                Received(self._ledger.spool.path(row.file), row.received_at, row.calling_ae_title)
                for row in connection.execute(held.order_by(instances.c.id))
            ]

    def bases(self, job: Job) -> list[Any]:
        """What each earlier report on the job's CT study rests on. Oldest first."""
        with self._ledger.engine.connect() as connection:
            return _bases(connection, job)

    def end(self, job: Job, ending: Ending) -> State:
        """Commit findings, outbox rows and the job's state together. Repeats are dropped."""
        spool = self._ledger.spool
        files = {each: spool.write(each.data) for r in ending.reports for each in r.results}
        try:
            with self._ledger.engine.begin() as connection:
                state, new = self._end(connection, job, ending)
                for report in new:
                    self._add(connection, job, report, files)
        except LeaseLost:
            for file in files.values():
                spool.remove(file)
            raise
        for result in files.keys() - {result for report in new for result in report.results}:
            spool.remove(files[result])
        return state

    def fail(self, job: Job, reason: str) -> State:
        """Try again, or after a few failures set the job aside so that it blocks nothing."""
        with self._ledger.engine.begin() as connection:
            if job.lease.failures + 1 < MOST_FAILURES:
                self.queue.postpone(connection, job.lease, reason, _RETRY_SECONDS)
                return State.WAITING
            self.queue.finish(connection, job.lease, State.FAILED, reason)
            return State.FAILED

    def _end(self, connection: Connection, job: Job, ending: Ending) -> tuple[State, list[Report]]:
        # Writing first takes the lock, under which what is read next cannot change.
        this = update(jobs).where(jobs.c.id == job.lease.id)
        connection.execute(this.values(study_instance_uid=ending.study_instance_uid))
        if job.ct_study and len(_bases(connection, job)) != ending.bases_seen:
            self.queue.defer(
                connection, job.lease, "another job reported on the study", self.clock()
            )
            return State.WAITING, []
        prints = findings.c.fingerprint.in_([report.fingerprint for report in ending.reports])
        known = set(connection.scalars(select(findings.c.fingerprint).where(prints)))
        new = [report for report in ending.reports if report.fingerprint not in known]
        if ending.again_at is not None:
            self.queue.defer(connection, job.lease, "slices are missing", ending.again_at)
            return State.WAITING, new
        state, reason = (State.ANALYSED, None) if new else (ending.otherwise, ending.reason)
        self.queue.finish(connection, job.lease, state, reason)
        return state, new

    def _add(
        self, connection: Connection, job: Job, report: Report, files: Mapping[Result, str]
    ) -> None:
        found = {
            "fingerprint": report.fingerprint,
            "content": report.content,
            "basis": report.basis,
        }
        connection.execute(insert(findings), found | {"job_id": job.lease.id})
        rows = [
            {
                "job_id": job.lease.id,
                "destination": destination,
                "file": files[result],
                "sop_class_uid": result.sop_class_uid,
                "sop_instance_uid": result.sop_instance_uid,
                "state": State.WAITING,
                "due_at": self.clock(),
            }
            for result, destinations in report.results.items()
            for destination in destinations
        ]
        if rows:
            connection.execute(insert(outbox), rows)


def _scope(job: Job) -> ColumnElement[bool]:
    return jobs.c.ct_study == job.ct_study if job.ct_study else jobs.c.id == job.lease.id


def _bases(connection: Connection, job: Job) -> list[Any]:
    earlier = select(findings.c.basis).join_from(findings, jobs).where(_scope(job))
    return list(connection.scalars(earlier.order_by(findings.c.id)))
