"""A received object's way through the ledger, from its arrival to its findings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.exc import IntegrityError

from dicom_node.findings import Result
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import Lease, LeaseLost, Queue
from dicom_node.ledger.tables import State, findings, instances, jobs, outbox

MOST_FAILURES = 3
_RETRY_SECONDS = 1


@dataclass(frozen=True)
class Job:
    lease: Lease
    instance_id: int
    path: Path


class Jobs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.queue = Queue(ledger, jobs)

    def receive(
        self, parts: Sequence[bytes | memoryview], sop_class: str, sop_instance: str, caller: str
    ) -> int:
        """Make an object and its job durable. Returns the job's number."""
        file, now = self._ledger.spool.write(*parts), self._ledger.clock()
        instance = {
            "file": file,
            "sop_class_uid": sop_class,
            "sop_instance_uid": sop_instance,
            "calling_ae_title": caller,
            "received_at": now,
        }
        with self._ledger.engine.begin() as connection:
            added = connection.execute(insert(instances).returning(instances.c.id), instance)
            job = {"instance_id": added.scalar_one(), "state": State.WAITING, "due_at": now}
            return int(connection.execute(insert(jobs).returning(jobs.c.id), job).scalar_one())

    def claim(self, seconds: float) -> Job | None:
        with self._ledger.engine.begin() as connection:
            for row in self.queue.claim(connection, seconds):
                file = select(instances.c.file).where(instances.c.id == row.instance_id)
                path = self._ledger.spool.path(connection.execute(file).scalar_one())
                return Job(Lease(row.id, row.lease, row.failures), row.instance_id, path)
        return None

    def close(self, job: Job, study: str | None, state: State, reason: str) -> None:
        """End a job that has nothing to deliver."""
        with self._ledger.engine.begin() as connection:
            self._finish(connection, job, study, state, reason)

    def report(
        self,
        job: Job,
        study: str | None,
        fingerprint: str,
        content: Mapping[str, object],
        results: Mapping[Result, Sequence[str]],
    ) -> State:
        """Commit the findings and each result's outbox rows together, unless they are a repeat."""
        spool, now = self._ledger.spool, self._ledger.clock()
        files = {result: spool.write(result.data) for result in results}
        rows = [
            {
                "job_id": job.lease.id,
                "destination": destination,
                "file": file,
                "sop_class_uid": result.sop_class_uid,
                "sop_instance_uid": result.sop_instance_uid,
                "state": State.WAITING,
                "due_at": now,
            }
            for result, file in files.items()
            for destination in results[result]
        ]
        found = {"job_id": job.lease.id, "fingerprint": fingerprint, "content": content}
        try:
            with self._ledger.engine.begin() as connection:
                self._finish(connection, job, study, State.ANALYSED)
                connection.execute(insert(findings), found)
                if rows:
                    connection.execute(insert(outbox), rows)
        except (IntegrityError, LeaseLost):
            for file in files.values():
                spool.remove(file)
            # Either the fingerprint is known, or this raises LeaseLost as well.
            self.close(job, study, State.DUPLICATE, "this image has been reported already")
            return State.DUPLICATE
        return State.ANALYSED

    def fail(self, job: Job, reason: str) -> State:
        """Try again, or after a few failures set the job aside so that it blocks nothing."""
        with self._ledger.engine.begin() as connection:
            if job.lease.failures + 1 < MOST_FAILURES:
                self.queue.postpone(connection, job.lease, reason, _RETRY_SECONDS)
                return State.WAITING
            self.queue.finish(connection, job.lease, State.FAILED, reason)
            return State.FAILED

    def _finish(
        self,
        connection: Connection,
        job: Job,
        study: str | None,
        state: State,
        reason: str | None = None,
    ) -> None:
        self.queue.finish(connection, job.lease, state, reason)
        instance = update(instances).where(instances.c.id == job.instance_id)
        connection.execute(instance.values(study_instance_uid=study))
