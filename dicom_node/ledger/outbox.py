"""The results that one destination is owed. They are retried for as long as it takes."""

from dataclasses import dataclass
from pathlib import Path

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import Lease, Queue
from dicom_node.ledger.tables import State, outbox

_LONGEST_WAIT = 30


@dataclass(frozen=True)
class Delivery:
    lease: Lease
    job_id: int
    sop_class_uid: str
    path: Path


class Outbox:
    def __init__(self, ledger: Ledger, destination: str) -> None:
        self._ledger = ledger
        self.queue = Queue(ledger, outbox, outbox.c.destination == destination)

    def claim(self, seconds: float, limit: int) -> list[Delivery]:
        with self._ledger.engine.begin() as connection:
            return [
                Delivery(
                    Lease(row.id, row.lease, row.failures),
                    row.job_id,
                    row.sop_class_uid,
                    self._ledger.spool.path(row.file),
                )
                for row in self.queue.claim(connection, seconds, limit)
            ]

    def delivered(self, delivery: Delivery, warning: str | None) -> None:
        with self._ledger.engine.begin() as connection:
            self.queue.finish(connection, delivery.lease, State.DELIVERED, warning)

    def postpone(self, deliveries: list[Delivery], reason: str) -> None:
        with self._ledger.engine.begin() as connection:
            for delivery in deliveries:
                wait = min(2 ** min(delivery.lease.failures, 10), _LONGEST_WAIT)
                self.queue.postpone(connection, delivery.lease, reason, wait)
