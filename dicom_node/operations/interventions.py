"""What an admin can change. Each change goes into the audit trail, and returns how much it did."""

from sqlalchemy import select, update

from dicom_node.ledger import erasure
from dicom_node.ledger.audit import Act
from dicom_node.ledger.outbox import change_destination, send_again
from dicom_node.ledger.tables import Standing, State, findings, instances, jobs, outbox, unindexed
from dicom_node.operations.admin import Admin, CannotDo, destination_named
from dicom_node.operations.selection import Selection

_EXPIRED = "its images have expired or were not kept: have the PACS send it again"


def retry(admin: Admin, selection: Selection) -> int:
    """Give failed jobs a fresh start: those of the studies selected, or all."""
    failed = select(jobs.c.study_id, jobs.c.id, jobs.c.holds_files).filter_by(state=State.FAILED)
    with admin.acting() as act:
        if not selection.is_everything:
            failed = failed.where(jobs.c.study_id.in_(selection.numbers(act.connection)))
        rows = act.connection.execute(failed).all()
        possible = [row for row in rows if row.holds_files]
        if rows and not possible:
            raise CannotDo(f"what failed cannot be retried, since {_EXPIRED}")
        for study, job, _ in possible:
            _reopen(act, "retry", study, job, again=False)
    return len(possible)


def reanalyse(admin: Admin, selection: Selection) -> int:
    """With today's models and rules. The new reports name those that they replace."""
    count = 0
    with admin.acting() as act:
        for study in selection.numbers(act.connection):
            held = (
                select(*jobs.c["id", "ct_study", "due_at"], instances.c.sop_instance_uid)
                .join(instances)
                .where(jobs.c.study_id == study, jobs.c.holds_files.is_(True))
            )
            rows = act.connection.execute(held.order_by(jobs.c.id))
            # An image that came twice is analysed once.
            for row in {row.ct_study or row.sop_instance_uid: row for row in rows}.values():
                if row.due_at is not None:
                    raise CannotDo(f"study {study} is being analysed: wait for that to end")
                _reopen(act, "reanalyse", study, row.id, again=True)
                count += 1
    if not count:
        raise CannotDo(f"the study cannot be reanalysed, since {_EXPIRED}")
    return count


def resend(admin: Admin, selection: Selection, destination: str | None = None) -> int:
    """The stored bytes of current findings, among them those held after a pull."""
    only = [unindexed(outbox.c.state) != State.ACTIVE]
    if destination:
        only.append(outbox.c.destination == destination_named(admin.config, destination).name)
    count = 0
    with admin.acting() as act:
        for study in selection.numbers(act.connection):
            current = select(findings.c.id).filter_by(standing=Standing.CURRENT).join(jobs)
            theirs = outbox.c.finding_id.in_(current.filter_by(study_id=study))
            if sent := send_again(act, theirs, *only):
                act.record("resend", study, detail=f"{len(sent)} results")
                count += len(sent)
    if not count:
        raise CannotDo("no current result is stored: it expired, was withdrawn or was never made")
    return count


def set_paused(admin: Admin, destination: str | None, *, paused: bool) -> list[str]:
    """One destination, or all. Results wait meanwhile."""
    config = admin.config
    chosen = [destination_named(config, destination)] if destination else config.destinations
    with admin.acting() as act:
        for each in chosen:
            change_destination(act.connection, each.name, paused=paused)
            act.record("pause" if paused else "resume", detail=each.name)
    return [each.name for each in chosen]


def erase(admin: Admin, selection: Selection) -> int:
    with admin.acting() as act:
        numbers = selection.numbers(act.connection)
        numbers += erasure.unnamed_parts(act.connection, numbers)
        files = [name for study in numbers for name in erasure.erase(act, study)]
    admin.ledger.spool.remove(*files)
    admin.ledger.forget_deleted()
    return len(numbers)


def _reopen(act: Act, action: str, study: int, job: int, *, again: bool) -> None:
    fresh = dict.fromkeys(("finished_at", "reason", "suspects")) | {"failures": 0, "again": again}
    this = update(jobs).filter_by(id=job)
    act.connection.execute(this.values(state=State.WAITING, due_at=act.at, **fresh))
    act.record(action, study, job)
