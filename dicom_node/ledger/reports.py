"""How findings enter the ledger: once for each image, and under its latest identity."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import bindparam, func, insert, select, update

from dicom_node.findings import Result
from dicom_node.ledger import tallies
from dicom_node.ledger.audit import Act
from dicom_node.ledger.outbox import owe, send_again
from dicom_node.ledger.queue import Lease
from dicom_node.ledger.retraction import (
    IN_FORCE,
    REASONS,
    forget_fingerprint,
    is_rejected,
    retract,
)
from dicom_node.ledger.tables import LIVE, Lane, Standing, State, findings, jobs, outbox, pictures

ON_REQUEST = "the study was pulled, so its results are sent only on request"
REPEAT = "this has been reported already"

_NEW = insert(findings).returning(findings.c.id)
_KNOWN = select(findings.c.id, findings.c.standing, findings.c.latest_job).where(
    findings.c.fingerprint == bindparam("fingerprint")
)
_ELSEWHERE = (
    select(findings.c.id, func.coalesce(findings.c.latest_job, 0).label("latest_job"))
    .join_from(findings, jobs)
    .where(findings.c.likeness == bindparam("likeness"), jobs.c.study_id != bindparam("study"))
    .where(IN_FORCE)
)


@dataclass(frozen=True)
class Job:
    lease: Lease
    study: int
    ct_study: str | None
    lane: Lane
    again: bool
    suspects: tuple[str, ...]
    started_at: float


@dataclass(frozen=True)
class Report:
    fingerprint: str
    likeness: str
    study_instance_uid: str
    source_uid: str
    content: Mapping[str, object]
    results: Mapping[Result, Sequence[str]]  # with the destinations of each
    verdicts: Mapping[str, str] = field(default_factory=dict)  # by analysis, for the metrics
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    basis: Mapping[str, object] | None = None
    replaces: int | None = None  # the findings on fewer slices of the same acquisition

    def files(self) -> dict[bytes, str]:
        """What the spool must hold, with each file's suffix."""
        return {x.data: "dcm" for x in self.results} | dict.fromkeys(self.pictures.values(), "pic")


def enter(act: Act, job: Job, report: Report, files: Mapping[bytes, str]) -> str | None:
    """Returns the reason if the report is not wanted."""
    if job.lane == Lane.UPLOAD:  # it says nothing of the PACS's images, nor they of it
        own = hashlib.sha256(f"{job.study} {report.fingerprint}".encode()).hexdigest()
        report = replace(report, fingerprint=own, likeness=own, source_uid=own)
    connection = act.connection
    if is_rejected(connection, report.study_instance_uid, report.source_uid):
        return REASONS[Standing.REJECTED]
    # Arrival decides which identity is the right one, not which worker was quicker.
    others = connection.execute(_ELSEWHERE, {"likeness": report.likeness, "study": job.study}).all()
    if any(other.latest_job > job.lease.id for other in others):
        return REASONS[Standing.CORRECTED]
    known = connection.execute(_KNOWN, {"fingerprint": report.fingerprint}).first()
    if known and not job.again:
        latest = max(known.latest_job or 0, job.lease.id)
        connection.execute(update(findings).filter_by(id=known.id).values(latest_job=latest))
        if job.lane != Lane.PULLED and known.standing == Standing.CURRENT:
            # The PACS has now routed what had only been pulled.
            send_again(act, outbox.c.finding_id == known.id, outbox.c.state == State.HELD)
        return REPEAT
    retract(act, [other.id for other in others], Standing.CORRECTED)
    if known:
        forget_fingerprint(connection, known.id)
    for earlier in {report.replaces, known and known.id} - {None}:
        current = update(findings).filter_by(id=earlier, standing=Standing.CURRENT)
        connection.execute(current.values(standing=Standing.REPLACED))
    _add(act, job, report, files)
    if report.verdicts and job.lane in LIVE and not job.again:
        counts = [(tallies.VERDICTS, f"{x}:{y}", 1) for x, y in report.verdicts.items()]
        tallies.add(connection, *counts)
    return None


def _add(act: Act, job: Job, report: Report, files: Mapping[bytes, str]) -> None:
    columns = "fingerprint", "likeness", "source_uid", "content", "basis"
    found = {column: getattr(report, column) for column in columns}
    numbers = dict.fromkeys(("job_id", "latest_job"), job.lease.id)
    finding = act.connection.scalar(_NEW, found | numbers)
    if rows := [
        {"finding_id": finding, "name": name, "file": files[data]}
        for name, data in report.pictures.items()
    ]:
        act.connection.execute(insert(pictures), rows)
    held = ON_REQUEST if job.lane == Lane.PULLED else None
    owe(act, job.lease.id, finding, report.results, files, held)
