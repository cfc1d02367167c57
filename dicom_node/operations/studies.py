"""Finding studies, and all that happened to one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, func, select

from dicom_node import catalogue, sop_classes
from dicom_node.ledger.tables import (
    Lane,
    Standing,
    State,
    destinations,
    findings,
    instance_of_job,
    jobs,
    outbox,
    pictures,
    studies,
)
from dicom_node.operations.admin import Admin, NotFound, timestamp
from dicom_node.operations.audit_trail import Event, events_of
from dicom_node.operations.selection import Selection

_URGENCY = {state: rank for rank, state in enumerate(State)}


@dataclass(frozen=True)
class Study:
    study: int
    accession_number: str
    patient_id: str
    patient_name: str
    study_date: str | None
    study_instance_uid: str
    received: str
    state: State  # of its jobs and deliveries, the one that most needs attention
    where: str  # that state, in words
    is_upload: bool


@dataclass(frozen=True)
class Findings:
    id: int
    standing: Standing
    statements: dict[str, str]  # by analysis
    content: dict[str, Any]  # as `analyze --json` gives it
    is_ct: bool
    pictures: list[str]
    confirmed: dict[str, Any] | None


@dataclass(frozen=True)
class Delivery:
    destination: str
    what: str
    state: State
    reason: str | None
    series_instance_uid: str | None
    sop_instance_uid: str


@dataclass(frozen=True)
class StudyRecord:
    summary: Study
    findings: list[Findings]
    deliveries: list[Delivery]
    timeline: list[Event]


def find(admin: Admin, selection: Selection, limit: int = 50) -> list[Study]:
    """The latest first."""
    query = selection.query().with_only_columns(studies).order_by(studies.c.id.desc()).limit(limit)
    with admin.ledger.reading() as connection:
        return _summaries(connection, connection.execute(query).all())


def show(admin: Admin, selection: Selection) -> list[StudyRecord]:
    if not (found := find(admin, selection)):
        raise NotFound("no study matches: the node has not received it, or it was erased")
    with admin.ledger.reading() as connection:
        return [
            StudyRecord(
                each,
                _findings(connection, each.study),
                _deliveries(connection, each.study),
                events_of(connection, Selection(study=str(each.study))),
            )
            for each in found
        ]


def picture(admin: Admin, finding: int, name: str) -> bytes:
    with admin.ledger.reading() as connection:
        drawn = select(pictures.c.name, pictures.c.file).filter_by(finding_id=finding)
        if file := dict(connection.execute(drawn).all()).get(name):
            return admin.ledger.spool.path(file).read_bytes()
    raise NotFound("there is no such picture, or it has expired")


def _summaries(connection: Connection, rows: Sequence[Row[Any]]) -> list[Study]:
    theirs, parts = jobs.c.study_id.in_([row.id for row in rows]), defaultdict(list)
    sent = outbox.c.state.label("fate"), outbox.c.reason.label("why"), outbox.c.destination
    image = func.coalesce(jobs.c.ct_study, instance_of_job).label("image")
    query = select(*jobs.c["id", "study_id", "lane", "state", "reason"], image, *sent)
    for part in connection.execute(query.outerjoin(outbox).where(theirs).order_by(jobs.c.id)):
        parts[part.study_id].append(part)
    delays = {
        row.name: "delivery is paused" if row.paused else row.problem
        for row in connection.execute(select(destinations))
    }
    return [
        Study(
            row.id,
            *(row.accession_number, row.patient_id, row.patient_name, row.study_date),
            row.study_instance_uid,
            timestamp(row.received_at),
            *_whereabouts(parts[row.id], delays),
            any(part.lane == Lane.UPLOAD for part in parts[row.id]),
        )
        for row in rows
    ]


def _whereabouts(parts: list[Any], delays: dict[str, str | None]) -> tuple[State, str]:
    # A failure is over once the image has come again.
    latest = {x.image: x.id for x in parts}
    parts = [x for x in parts if x.state != State.FAILED or latest[x.image] == x.id]
    states: list[tuple[State, Any, Any]] = [(State(x.state), None, x.reason) for x in parts]
    states += [(State(x.fate), x.destination, x.why) for x in parts if x.fate]
    state = min((state for state, *_ in states), key=_URGENCY.__getitem__)
    _, destination, reason = next(each for each in reversed(states) if each[0] == state)
    names = ", ".join(sorted({name for its, name, _ in states if its == state and name}))
    if destination and state == State.WAITING:
        reason = delays.get(destination) or reason
    words = {
        State.ACTIVE: f"being sent to {names}" if names else "being analysed",
        State.WAITING: f"waiting to be sent to {names}" if names else "waiting to be analysed",
        State.COMMITTING: f"stored at {names}, which has yet to commit to it",
        State.HELD: f"held back from {names}",
        State.DELIVERED: f"delivered to {names}",
        State.TO_WITHDRAW: f"to be withdrawn from {names}",
        State.WITHDRAWN: f"withdrawn from {names}",
        State.ANALYSED: "analysed, with nothing to send",
    }.get(state, state.value)
    return state, f"{words}: {reason}" if reason else words


def _findings(connection: Connection, study: int) -> list[Findings]:
    query = select(findings).join(jobs).filter_by(study_id=study).order_by(findings.c.id.desc())
    names = select(pictures.c.name).order_by(pictures.c.name != "overlay", pictures.c.name)
    return [
        Findings(
            row.id,
            Standing(row.standing),
            _statements(row.content),
            row.content,
            row.basis is not None,
            list(connection.scalars(names.filter_by(finding_id=row.id))),
            row.confirmed,
        )
        for row in connection.execute(query).all()
    ]


def _statements(content: dict[str, Any]) -> dict[str, str]:
    answered = {x: content[x]["statement"] for x in catalogue.installed() if content.get(x)}
    abstained = {x: f"Not assessed, because {why}." for x, why in content["abstained"].items()}
    return content.get("statements") or answered | abstained


def _deliveries(connection: Connection, study: int) -> list[Delivery]:
    query = select(outbox).join(jobs).filter_by(study_id=study).order_by(outbox.c.id)
    return [
        Delivery(
            row.destination,
            sop_classes.CREATED[row.sop_class_uid],
            State(row.state),
            row.reason,
            row.series_instance_uid,
            row.sop_instance_uid,
        )
        for row in connection.execute(query)
    ]
