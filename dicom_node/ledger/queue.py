"""Leases, which make a table a queue. Jobs and the outbox both work this way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, select, true, update

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.tables import State


class LeaseLost(Exception):
    """The row has been claimed again since, so its earlier holder may commit nothing."""


@dataclass(frozen=True)
class Lease:
    id: int
    number: int
    failures: int


class Queue:
    def __init__(
        self, ledger: Ledger, table: Table, only: ColumnElement[bool] | None = None
    ) -> None:
        self._ledger, self._table = ledger, table
        self._only = true() if only is None else only

    def claim(self, connection: Connection, seconds: float, limit: int = 1) -> Sequence[Row[Any]]:
        """Lease the rows that have been due longest. A row is due again when its lease runs out."""
        now, rows = self._ledger.clock(), self._table.c
        due = select(rows.id).where(self._only, rows.due_at <= now).order_by(rows.due_at, rows.id)
        claim = (
            update(self._table)
            .where(rows.id.in_(due.limit(limit).with_for_update(skip_locked=True)))
            .values(state=State.ACTIVE, due_at=now + seconds, lease=rows.lease + 1, started_at=now)
            .returning(self._table)
        )
        return sorted(connection.execute(claim), key=lambda row: row.id)

    def finish(
        self, connection: Connection, lease: Lease, state: State, reason: str | None = None
    ) -> None:
        now = self._ledger.clock()
        self._release(connection, lease, state=state, reason=reason, due_at=None, finished_at=now)

    def postpone(self, connection: Connection, lease: Lease, reason: str, seconds: float) -> None:
        due_at, failures = self._ledger.clock() + seconds, lease.failures + 1
        self._release(
            connection, lease, state=State.WAITING, reason=reason, due_at=due_at, failures=failures
        )

    def defer(self, connection: Connection, lease: Lease, reason: str, due_at: float) -> None:
        """Like `postpone`, but nothing has failed."""
        self._release(connection, lease, state=State.WAITING, reason=reason, due_at=due_at)

    def recover(self) -> int:
        """Make all unfinished rows due now, and void their leases. Returns how many there are."""
        rows = self._table.c
        values = {"state": State.WAITING, "due_at": self._ledger.clock()}
        recovery = update(self._table).where(self._only, rows.due_at.is_not(None)).values(values)
        with self._ledger.engine.begin() as connection:
            return connection.execute(recovery).rowcount

    def seconds_until_due(self) -> float | None:
        with self._ledger.engine.connect() as connection:
            due_at = connection.scalar(select(func.min(self._table.c.due_at)).where(self._only))
        return None if due_at is None else max(due_at - self._ledger.clock(), 0)

    def _release(self, connection: Connection, lease: Lease, **values: object) -> None:
        rows = self._table.c
        held = rows.id == lease.id, rows.lease == lease.number, rows.state == State.ACTIVE
        if not connection.execute(update(self._table).where(*held).values(values)).rowcount:
            raise LeaseLost
