"""Leases, which make a table a queue. Jobs and the outbox both work this way."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, case, func, select, update
from sqlalchemy.exc import SQLAlchemyError

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.tables import State

LEASE_SECONDS = 15


class LeaseLost(Exception):
    """The row has been claimed again or changed since, so its holder may commit nothing."""


@dataclass(frozen=True)
class Lease:
    id: int
    number: int
    failures: int


class Queue:
    """The rows of `table` for which `only` holds, taken in `order` and then by age."""

    def __init__(
        self,
        ledger: Ledger,
        table: Table,
        only: Sequence[ColumnElement[bool]] = (),
        order: Sequence[ColumnElement[Any]] = (),
        on_claim: dict[str, Any] | None = None,
    ) -> None:
        self._ledger, self._table, rows = ledger, table, table.c
        self._unfinished = (*only, rows.due_at.is_not(None))
        # A row that is still active has lost its holder, which it may itself have killed.
        self._abandoned = rows.failures + case((rows.state == State.ACTIVE, 1), else_=0)
        # Statements are built once: that takes longer than running them.
        self._next_due = select(func.min(rows.due_at)).where(*self._unfinished)
        due = select(rows.id).where(*self._unfinished, rows.due_at <= bindparam("now"))
        first = due.order_by(*order, rows.due_at, rows.id).limit(1)
        self._claim = (
            update(table)
            .where(rows.id == first.with_for_update(skip_locked=True).scalar_subquery())
            .values(state=State.ACTIVE, lease=rows.lease + 1, failures=self._abandoned)
            .values(started_at=bindparam("now"), due_at=bindparam("until"), **on_claim or {})
            .returning(table)
        )
        held = rows.id == bindparam("row"), rows.lease == bindparam("number")
        self._change = update(table).where(*held, rows.state == State.ACTIVE)

    def claim(self, connection: Connection) -> tuple[Lease, Row[Any]] | None:
        """Lease the next row that is due. It is due again when its lease runs out."""
        now = self._ledger.clock()
        row = connection.execute(self._claim, {"now": now, "until": now + LEASE_SECONDS}).first()
        return (Lease(row.id, row.lease, row.failures), row) if row else None

    @contextmanager
    def renewing(self, lease: Lease) -> Iterator[None]:
        """Keeps a lease for as long as this process lives, so that leases can be short."""

        def renew() -> None:
            while not done.wait(LEASE_SECONDS / 3):
                with suppress(LeaseLost, SQLAlchemyError), self._ledger.writing() as connection:
                    self.change(connection, lease, due_at=self._ledger.clock() + LEASE_SECONDS)

        done = threading.Event()
        threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def change(self, connection: Connection, lease: Lease, **values: object) -> None:
        held = {"row": lease.id, "number": lease.number}
        if not connection.execute(self._change, held | values).rowcount:
            raise LeaseLost

    def finish(self, connection: Connection, lease: Lease, state: State, **values: object) -> None:
        now = self._ledger.clock()
        self.change(connection, lease, state=state, due_at=None, finished_at=now, **values)

    def defer(self, connection: Connection, lease: Lease, due_at: float, **values: object) -> None:
        self.change(connection, lease, state=State.WAITING, due_at=due_at, **values)

    def postpone(self, connection: Connection, lease: Lease, **values: object) -> None:
        """After a failure. The waits double."""
        due_at = self._ledger.clock() + backoff(lease.failures)
        self.defer(connection, lease, due_at, failures=lease.failures + 1, **values)

    def recover(self) -> int:
        """Void all leases, and make their rows due now. Returns the number of unfinished rows."""
        rows, now = self._table.c, self._ledger.clock()
        interrupted = rows.state.in_([State.ACTIVE, State.COMMITTING])
        due = {"state": State.WAITING, "due_at": now, "failures": self._abandoned}
        with self._ledger.writing() as connection:
            connection.execute(update(self._table).where(interrupted).values(due))
            return connection.scalar(select(func.count()).where(*self._unfinished)) or 0

    def seconds_until_due(self) -> float | None:
        with self._ledger.reading() as connection:
            due_at = connection.scalar(self._next_due)
        return None if due_at is None else max(due_at - self._ledger.clock(), 0)


def backoff(failures: int) -> int:
    return min(1 << min(failures, 5), 30)
