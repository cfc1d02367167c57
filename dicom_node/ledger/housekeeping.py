"""What keeps the ledger sound and the spool small."""

from sqlalchemy import Connection, Table, or_, select, union, update

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import Queue
from dicom_node.ledger.tables import instances, jobs, outbox

_BATCH = 500


def recover(ledger: Ledger) -> tuple[int, int]:
    """Take up where the last run ended. Returns the numbers of unfinished jobs and deliveries.

    Only for the start of a node that has the data folder to itself.
    """
    # Leases first: a worker of the last run must not commit files that are about to be removed.
    unfinished = Queue(ledger, jobs).recover(), Queue(ledger, outbox).recover()
    named = union(*(select(t.c.file).where(t.c.file.is_not(None)) for t in (instances, outbox)))
    with ledger.engine.connect() as connection:
        orphans = ledger.spool.names() - set(connection.scalars(named))
    for name in orphans:
        ledger.spool.remove(name)
    return unfinished


def expire(ledger: Ledger, keep_seconds: float) -> int:
    """Remove the images and results of studies that have been finished for so long.

    A study with an undelivered result is not finished. Returns the number of images removed.
    """
    cutoff = ledger.clock() - keep_seconds
    peer = jobs.alias()
    in_use = (
        select(peer.c.id)
        .outerjoin(outbox, outbox.c.job_id == peer.c.id)
        .where(
            or_(*(peer.c[key] == jobs.c[key] for key in ("id", "study_instance_uid", "ct_study"))),
            or_(
                *(table.c.due_at.is_not(None) for table in (peer, outbox)),
                *(table.c.finished_at > cutoff for table in (peer, outbox)),
            ),
        )
    )
    holding = select(instances.c.job_id).where(instances.c.file.is_not(None))
    with ledger.engine.connect() as connection:
        expired = list(
            connection.scalars(select(jobs.c.id).where(jobs.c.id.in_(holding), ~in_use.exists()))
        )
    images = 0
    for start in range(0, len(expired), _BATCH):
        ids = expired[start : start + _BATCH]
        with ledger.engine.begin() as connection:
            results, received = (_release(connection, table, ids) for table in (outbox, instances))
        for name in results | received:
            ledger.spool.remove(name)
        images += len(received)
    return images


def _release(connection: Connection, table: Table, job_ids: list[int]) -> set[str]:
    """Forget these jobs' files, and return their names."""
    theirs = table.c.job_id.in_(job_ids), table.c.file.is_not(None)
    names = set(connection.scalars(select(table.c.file).where(*theirs)))
    connection.execute(update(table).where(*theirs).values(file=None))
    return names
