"""What happens to results whose findings no longer stand."""

import uuid
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, bindparam, case, insert, or_, select, update

from dicom_node.ledger.audit import Act
from dicom_node.ledger.tables import Standing, State, findings, jobs, outbox, rejections, studies

REASONS = {
    Standing.CORRECTED: "the image came again under another patient or study",
    Standing.REJECTED: "a rejection note names the image",
    Standing.WITHDRAWN: "an admin withdrew the result",
}
IN_FORCE = findings.c.standing.in_([Standing.CURRENT, Standing.REPLACED])
_REJECTED = select(rejections.c.uid).where(
    rejections.c.study_instance_uid == bindparam("study"), rejections.c.uid == bindparam("uid")
)


def retract(act: Act, finding_ids: Sequence[int], standing: Standing) -> None:
    """What is unsent stays so. What may have reached a destination is listed for withdrawal."""
    reason, connection = REASONS[standing], act.connection
    unsent = State.HELD if standing == Standing.CORRECTED else State.CANCELLED
    may_be_there = or_(outbox.c.offers > 0, outbox.c.state == State.DELIVERED)
    fate = case((may_be_there, State.TO_WITHDRAW.value), else_=unsent.value)
    for finding in finding_ids:
        this = findings.c.id == finding
        connection.execute(update(findings).where(this).values(standing=standing))
        if standing == Standing.CORRECTED:  # the correction may be taken back
            forget_fingerprint(connection, finding)
        connection.execute(
            update(outbox)
            .where(outbox.c.finding_id == finding, outbox.c.state != State.WITHDRAWN)
            .values(state=fate, reason=reason, due_at=None, finished_at=act.at)
        )
        about = select(jobs.c.study_id, jobs.c.id).join_from(findings, jobs).where(this)
        act.record(standing, *connection.execute(about).one(), detail=reason)


def forget_fingerprint(connection: Connection, finding: int) -> None:
    """So that the image can be reported again."""
    this = update(findings).where(findings.c.id == finding)
    connection.execute(this.values(fingerprint=uuid.uuid4().hex))


def reject(act: Act, named: Collection[tuple[str, str]]) -> int:
    """The names are kept, since a note can overtake its images."""
    for study, uid in set(named):
        if not is_rejected(act.connection, study, uid):
            act.connection.execute(insert(rejections).values((study, uid)))
    affected = (
        select(findings.c.id, studies.c.study_instance_uid, findings.c.source_uid)
        .select_from(findings.join(jobs).join(studies))
        .where(studies.c.study_instance_uid.in_({study for study, _ in named}), IN_FORCE)
    )
    rejected = [row.id for row in act.connection.execute(affected) if tuple(row[1:]) in named]
    retract(act, rejected, Standing.REJECTED)
    return len(rejected)


def is_rejected(connection: Connection, study_instance_uid: str, uid: str) -> bool:
    return connection.scalar(_REJECTED, {"study": study_instance_uid, "uid": uid}) is not None
