"""Reading the audit trail."""

from dataclasses import dataclass
from datetime import date, datetime, time

from sqlalchemy import Connection, select

from dicom_node.ledger.tables import audit
from dicom_node.operations.admin import Admin, timestamp
from dicom_node.operations.selection import Selection


@dataclass(frozen=True)
class Event:
    at: str
    actor: str
    action: str
    study: int | None
    job: int | None
    detail: str | None


def read_audit(admin: Admin, selection: Selection, since: date | None, limit: int) -> list[Event]:
    with admin.ledger.reading() as connection:
        return events_of(connection, selection, since, limit)


def events_of(
    connection: Connection, selection: Selection, since: date | None = None, limit: int = 500
) -> list[Event]:
    """The latest `limit`, oldest first."""
    query = select(audit).order_by(audit.c.id.desc()).limit(limit)
    if not selection.is_everything:
        query = query.where(audit.c.study_id.in_(selection.query()))
    if since:
        query = query.where(audit.c.at >= datetime.combine(since, time()).timestamp())
    rows = reversed(connection.execute(query).all())
    return [Event(timestamp(row.at), *row[2:]) for row in rows]
