"""How an object enters the ledger."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import bindparam, insert, update

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.tables import State, instances, jobs

# Built once, since they run for every slice that arrives.
_NEW_INSTANCE = insert(instances)
_NEW_JOB = insert(jobs).returning(jobs.c.id)
_PUT_OFF = (
    update(jobs)
    .where(jobs.c.ct_study == bindparam("study"), jobs.c.state == State.WAITING)
    .values(due_at=bindparam("due"))
    .returning(jobs.c.id)
)


@dataclass(frozen=True)
class Arrival:
    sop_class_uid: str
    sop_instance_uid: str
    calling_ae_title: str


class Arrivals:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def receive(
        self,
        parts: Sequence[bytes | memoryview],
        arrival: Arrival,
        study: str | None = None,
        wait: float = 0,
    ) -> int:
        """Make an object and its job durable. Returns the job's number.

        An image of a CT `study` joins its waiting job, and starts the wait anew.
        """
        file, now = self._ledger.spool.write(*parts), self._ledger.clock()
        instance = asdict(arrival) | {"file": file, "received_at": now}
        due_at = now + wait
        with self._ledger.engine.begin() as connection:
            job = study and connection.scalar(_PUT_OFF, {"study": study, "due": due_at})
            if not job:
                row = {"ct_study": study, "state": State.WAITING, "due_at": due_at}
                job = connection.scalar(_NEW_JOB, row)
            connection.execute(_NEW_INSTANCE, instance | {"job_id": job})
        return int(job)

    def drop(self, arrival: Arrival, reason: str) -> int:
        """Note an object that is not kept. Returns its job's number."""
        now = self._ledger.clock()
        with self._ledger.engine.begin() as connection:
            job = connection.scalar(
                _NEW_JOB, {"state": State.DECLINED, "reason": reason, "finished_at": now}
            )
            connection.execute(_NEW_INSTANCE, asdict(arrival) | {"job_id": job, "received_at": now})
        return int(job)
