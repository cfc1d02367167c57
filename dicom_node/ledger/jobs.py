"""A job's way through the ledger, from its claim to its end."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from dicom_node.findings import Result
from dicom_node.ledger import tallies
from dicom_node.ledger.audit import Act, acting
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import LeaseLost, Queue
from dicom_node.ledger.reports import REPEAT, Job, Report, enter
from dicom_node.ledger.tables import (
    LIVE,
    Lane,
    Standing,
    State,
    findings,
    instances,
    jobs,
    outbox,
    unindexed,
)

MOST_FAILURES = 5
_WAIT_FOR_ROOM = 3

_HELD = (
    select(*instances.c["file", "sop_instance_uid", "received_at", "calling_ae_title"])
    .join_from(instances, jobs)
    .where(unindexed(instances.c.file).is_not(None))
    .order_by(instances.c.id)
)
_HELD_OF_JOB = _HELD.where(jobs.c.id == bindparam("job"))
_LAST_ARRIVAL = select(func.max(instances.c.received_at)).where(
    instances.c.job_id == bindparam("job")
)


@dataclass(frozen=True)
class Received:
    path: Path
    sop_instance_uid: str
    received_at: float
    calling_ae_title: str


@dataclass(frozen=True)
class Ending:
    """How a job's run came out."""

    reports: Sequence[Report] = ()
    otherwise: State = State.DUPLICATE  # the job's state if it has no report
    reason: str = REPEAT
    again_at: float | None = None  # for a CT with slices missing
    bases_seen: int = 0


class Jobs:
    def __init__(self, ledger: Ledger, lanes: Collection[Lane] = tuple(Lane)) -> None:
        self._ledger, self.clock = ledger, ledger.clock
        self.queue = Queue(ledger, jobs, [jobs.c.lane.in_(lanes)], [jobs.c.lane])

    def claim(self) -> Job | None:
        with acting(self._ledger) as act:
            if not (claimed := self.queue.claim(act.connection)):
                return None
            lease, row = claimed
            about = row.study_id, row.ct_study, Lane(row.lane), row.again
            job = Job(lease, *about, tuple(row.suspects or ()), row.started_at)
            if lease.failures < MOST_FAILURES:
                return job
            self._finish(act, job, State.FAILED, "the node died each time that it ran")
        return None

    def received(self, job: Job) -> list[Received]:
        """The job's object, or every CT image of its study that is still held. Oldest first."""
        if job.ct_study:
            return self._held(_HELD.where(_scope(job)))
        return self._held(_HELD_OF_JOB, job=job.lease.id)

    def beside(self, job: Job, sop_class: str) -> list[Received]:
        """The objects of a class that are in the job's study."""
        same = jobs.c.study_id == job.study, instances.c.sop_class_uid == sop_class
        return self._held(_HELD.where(*same))

    def _held(self, query: Any, **values: int) -> list[Received]:
        with self._ledger.reading() as connection:
            rows = connection.execute(query, values).all()
        return [Received(self._ledger.spool.path(file), *rest) for file, *rest in rows]

    def bases(self, job: Job) -> dict[int, Any]:
        """What each earlier report on the job's CT study rests on, by finding. Oldest first."""
        with self._ledger.reading() as connection:
            return _bases(connection, job)

    def results_on(self, job: Job, source_uid: str) -> list[Result]:
        """The current ones for an image of the job's study, without their bytes."""
        uids = outbox.c.sop_class_uid, outbox.c.sop_instance_uid, outbox.c.series_instance_uid
        query = (
            select(*uids)
            .select_from(outbox.join(findings).join(jobs, jobs.c.id == findings.c.job_id))
            .where(jobs.c.study_id == job.study, findings.c.source_uid == source_uid)
            .where(findings.c.standing == Standing.CURRENT, uids[2].is_not(None))
        )
        with self._ledger.reading() as connection:
            return [Result(*row) for row in connection.execute(query)]

    def end(self, job: Job, ending: Ending) -> tuple[State, str | None]:
        """Commit findings, outbox rows and the job's state together. Repeats are dropped."""
        spool, files = self._ledger.spool, dict[bytes, str]()
        try:
            for report in ending.reports:
                for data, suffix in report.files().items():
                    files[data] = files.get(data) or spool.write(data, suffix)
            with acting(self._ledger) as act:
                state, reason, entered = self._end(act, job, ending, files)
        except (LeaseLost, OSError):  # after any other error, the commit may have gone through
            spool.remove(*files.values())
            raise
        wanted = {data for report in entered for data in report.files()}
        spool.remove(*(name for data, name in files.items() if data not in wanted))
        return state, reason

    def fail(self, job: Job, reason: str, suspect: str = "") -> State:
        """Try again, or after a few failures set the job aside so that it blocks nothing."""
        with acting(self._ledger) as act:
            if job.lease.failures + 1 >= MOST_FAILURES:
                self._finish(act, job, State.FAILED, reason)
                return State.FAILED
            suspects = [*job.suspects, suspect]
            self.queue.postpone(act.connection, job.lease, reason=reason, suspects=suspects)
            act.record("error", job.study, job.lease.id, reason)
            return State.WAITING

    def put_back(self, job: Job, reason: str) -> None:
        """The disk or the database failed, which does not count against the job."""
        with self._ledger.writing() as connection:
            self.queue.defer(connection, job.lease, self.clock() + _WAIT_FOR_ROOM, reason=reason)

    def _end(
        self, act: Act, job: Job, ending: Ending, files: Mapping[bytes, str]
    ) -> tuple[State, str | None, list[Report]]:
        def defer(due_at: float, reason: str) -> tuple[State, str]:
            self.queue.defer(act.connection, job.lease, due_at, reason=reason)
            return State.WAITING, reason

        if job.ct_study and len(_bases(act.connection, job)) != ending.bases_seen:
            return *defer(act.at, "another job reported on the study"), []
        unwanted = [enter(act, job, report, files) for report in ending.reports]
        entered = [x for x, reason in zip(ending.reports, unwanted, strict=True) if not reason]
        if ending.again_at is not None:
            return *defer(ending.again_at, "slices are missing"), entered
        if entered:
            state, reason = State.ANALYSED, None
        elif unwanted and (reason := unwanted[0]) != REPEAT:
            state = State.DECLINED
        else:
            state, reason = ending.otherwise, ending.reason
        self._finish(act, job, state, reason)
        return state, reason, entered

    def _finish(self, act: Act, job: Job, state: State, reason: str | None) -> None:
        connection = act.connection
        self.queue.finish(connection, job.lease, state, reason=reason, again=False)
        act.record(state, job.study, job.lease.id, reason)
        amounts = [(tallies.JOBS, state, 1), *tallies.timing("analyse", act.at - job.started_at)]
        if job.lane in LIVE and not job.again:
            arrived = connection.scalar(_LAST_ARRIVAL, {"job": job.lease.id})
            amounts += tallies.timing("wait", job.started_at - arrived)
        tallies.add(connection, *amounts)


def _scope(job: Job) -> ColumnElement[bool]:
    return jobs.c.ct_study == job.ct_study


def _bases(connection: Connection, job: Job) -> dict[int, Any]:
    earlier = (
        select(findings.c.id, findings.c.basis)
        .join_from(findings, jobs)
        .where(_scope(job), findings.c.standing != Standing.CORRECTED)
    )
    return dict(connection.execute(earlier.order_by(findings.c.id)).all())
