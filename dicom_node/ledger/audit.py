"""The audit trail. It knows a study by its number alone, so it can outlive an erasure."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import Connection, insert

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.tables import audit

_INSERT = insert(audit)


@dataclass(frozen=True)
class Act:
    """Who is changing the ledger, when, and in which transaction."""

    connection: Connection
    actor: str
    at: float

    def record(
        self,
        action: str,
        study_id: int | None = None,
        job_id: int | None = None,
        detail: str | None = None,
    ) -> None:
        about = {"study_id": study_id, "job_id": job_id, "detail": detail}
        row = {"at": self.at, "actor": self.actor, "action": action}
        self.connection.execute(_INSERT, row | about)


@contextmanager
def acting(ledger: Ledger, actor: str = "node", *, alone: bool = True) -> Iterator[Act]:
    with ledger.writing(alone=alone) as connection:
        yield Act(connection, actor, ledger.clock())
