"""Removal of all that the node holds about a study."""

from sqlalchemy import Connection, delete, select, update

from dicom_node.ledger.audit import Act
from dicom_node.ledger.housekeeping import release, release_pictures
from dicom_node.ledger.tables import (
    State,
    audit,
    findings,
    instances,
    jobs,
    outbox,
    rejections,
    studies,
)


def unnamed_parts(connection: Connection, numbers: list[int]) -> list[int]:
    """The rows that the first migration could key only by the UID of one of these studies."""
    uids = [
        connection.scalar(select(studies.c.study_instance_uid).filter_by(id=x)) for x in numbers
    ]
    parts = (connection.scalar(select(studies.c.id).filter_by(key=uid)) for uid in set(uids))
    return [part for part in parts if part and part not in numbers]


def erase(act: Act, study: int) -> set[str]:
    """Returns the files to remove.

    Rows that can be leased stay, emptied: SQLite would give their numbers to new rows, which a
    worker that is still busy with the old ones could then commit to.
    """
    connection = act.connection
    ids = connection.scalars(select(jobs.c.id).filter_by(study_id=study)).all()
    gone = {"state": State.ERASED, "due_at": None, "reason": None}
    emptied = update(jobs).filter_by(study_id=study).values(ct_study=None, holds_files=False)
    connection.execute(emptied.values(gone))
    files = release(connection, instances, ids) | release(connection, outbox, ids)
    files |= release_pictures(connection, ids)
    unnamed = dict.fromkeys(("finding_id", "series_instance_uid", "transaction_uid"))
    deliveries = update(outbox).where(outbox.c.job_id.in_(ids))
    connection.execute(deliveries.values(gone | unnamed | {"sop_instance_uid": ""}))
    for table in (findings, instances):
        connection.execute(delete(table).where(table.c.job_id.in_(ids)))
    uid = select(studies.c.study_instance_uid).filter_by(id=study).scalar_subquery()
    connection.execute(delete(rejections).where(rejections.c.study_instance_uid == uid))
    identity = dict.fromkeys(column.name for column in studies.c if column.nullable)
    connection.execute(update(studies).filter_by(id=study).values(identity))
    connection.execute(update(audit).filter_by(study_id=study).values(detail=None))
    act.record(State.ERASED, study)
    return files
