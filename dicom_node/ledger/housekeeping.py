"""What keeps the ledger sound and the spool small."""

import itertools
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection, Exists, Table, delete, or_, select, union, update

from dicom_node.ledger.database import Ledger
from dicom_node.ledger.queue import Queue
from dicom_node.ledger.tables import State, findings, instances, jobs, outbox, pictures

_BATCH = 200


def recover(ledger: Ledger) -> tuple[int, int]:
    """Take up where the last run ended. Returns the numbers of unfinished jobs and deliveries.

    Only for the start of a node that has the ledger to itself.
    """
    return Queue(ledger, jobs).recover(), Queue(ledger, outbox).recover()


def sweep(ledger: Ledger, older_than: float) -> None:
    """Remove the files that no row names, and that were last written before that time."""
    spool = ledger.spool
    names = spool.names()
    while batch := set(itertools.islice(names, _BATCH)):
        named = (select(t.c.file).where(t.c.file.in_(batch)) for t in (instances, outbox, pictures))
        with ledger.reading() as connection:
            orphans = batch - set(connection.scalars(union(*named)))
        for name in orphans:
            with suppress(FileNotFoundError):
                if spool.path(name).stat().st_mtime < older_than:
                    spool.remove(name)


def expire(ledger: Ledger, keep_seconds: float) -> int:
    """Remove the images, pictures and results of studies that have been finished for so long.

    A study with a result on its way is not finished, and a held result stays. Returns the number
    of images removed.
    """
    cutoff = ledger.clock() - keep_seconds
    old = select(jobs.c.id).filter_by(holds_files=True).where(jobs.c.finished_at <= cutoff)
    old = old.where(~_in_use("study_id", cutoff), ~_in_use("ct_study", cutoff))
    with ledger.reading() as connection:
        candidates = connection.scalars(old).all()
    images = 0
    for start in range(0, len(candidates), _BATCH):
        with ledger.writing() as connection:
            # Looked at again under the lock: an admin may have asked for a reanalysis since.
            again = old.where(jobs.c.id.in_(candidates[start : start + _BATCH]))
            ids = connection.scalars(again).all()
            theirs = select(outbox.c.job_id, outbox.c.state).where(outbox.c.job_id.in_(ids))
            held = {job for job, state in connection.execute(theirs) if state == State.HELD}
            received = release(connection, instances, ids)
            made = release(connection, outbox, [job for job in ids if job not in held])
            made |= release_pictures(connection, ids)
            connection.execute(update(jobs).where(jobs.c.id.in_(ids)).values(holds_files=False))
        ledger.spool.remove(*received, *made)
        images += len(received)
    return images


def _in_use(key: str, cutoff: float) -> Exists:
    peer = jobs.alias()
    unfinished = (or_(t.c.due_at.is_not(None), t.c.finished_at > cutoff) for t in (peer, outbox))
    return (
        select(peer.c.id)
        .outerjoin(outbox, outbox.c.job_id == peer.c.id)
        .where(peer.c[key] == jobs.c[key], or_(*unfinished))
        .exists()
    )


def release(connection: Connection, table: Table, job_ids: Sequence[int]) -> set[str]:
    """Forget these jobs' files, and return their names."""
    theirs = table.c.job_id.in_(job_ids)
    names = set(connection.scalars(select(table.c.file).where(theirs))) - {None}
    connection.execute(update(table).where(theirs).values(file=None))
    return names


def release_pictures(connection: Connection, job_ids: Sequence[int]) -> set[str]:
    theirs = pictures.c.finding_id.in_(select(findings.c.id).where(findings.c.job_id.in_(job_ids)))
    return set(connection.scalars(delete(pictures).where(theirs).returning(pictures.c.file)))
