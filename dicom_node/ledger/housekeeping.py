"""What keeps the ledger sound and the spool small."""

from sqlalchemy import or_, select, union, update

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
    peer = instances.alias()
    in_use = (
        select(peer.c.id)
        .join(jobs, jobs.c.instance_id == peer.c.id)
        .outerjoin(outbox)
        .where(
            or_(
                peer.c.id == instances.c.id,
                peer.c.study_instance_uid == instances.c.study_instance_uid,
            ),
            or_(
                *(table.c.due_at.is_not(None) for table in (jobs, outbox)),
                *(table.c.finished_at > cutoff for table in (jobs, outbox)),
            ),
        )
    )
    expired = select(instances.c.id, instances.c.file).where(
        instances.c.file.is_not(None), instances.c.received_at <= cutoff, ~in_use.exists()
    )
    with ledger.engine.connect() as connection:
        images = connection.execute(expired).all()
    for start in range(0, len(images), _BATCH):
        ids, files = zip(*images[start : start + _BATCH], strict=True)
        theirs = outbox.c.job_id.in_(select(jobs.c.id).where(jobs.c.instance_id.in_(ids)))
        with ledger.engine.begin() as connection:
            connection.execute(update(instances).where(instances.c.id.in_(ids)).values(file=None))
            results = set(connection.scalars(select(outbox.c.file).where(theirs)))
            connection.execute(update(outbox).where(theirs).values(file=None))
        for name in (*files, *results):
            ledger.spool.remove(name)
    return len(images)
