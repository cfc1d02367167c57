"""Taking results back: by a rejection note where a destination takes them, and else by hand."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Text, cast, select, update

from dicom_node import sop_classes
from dicom_node.findings import Result
from dicom_node.ledger.outbox import owe
from dicom_node.ledger.retraction import IN_FORCE, retract
from dicom_node.ledger.tables import Standing, State, findings, jobs, outbox, studies
from dicom_node.operations.admin import Admin, CannotDo, NotFound
from dicom_node.operations.selection import Selection

_ABOUT = "study_instance_uid", "patient_id", "patient_name", "accession_number", "study_date"


@dataclass(frozen=True)
class Withdrawal:
    """A series that a destination should no longer show."""

    study: int
    accession_number: str
    destination: str
    what: str
    study_instance_uid: str
    series_instance_uid: str | None
    sop_instance_uid: str
    reason: str
    by_rejection_note: bool = False


def listed(admin: Admin, selection: Selection) -> list[Withdrawal]:
    with admin.ledger.reading() as connection:
        return [_withdrawal(row) for row in _listed(connection, selection)]


def withdraw(admin: Admin, selection: Selection, model: str | None = None) -> list[Withdrawal]:
    """The results of these studies or this model version; with neither, what is listed already."""
    if model is not None or not selection.is_everything:
        with admin.ledger.reading() as connection:
            chosen = _findings(connection, selection, model)
        if not (chosen or listed(admin, selection)):
            raise NotFound("no result matches")
        with admin.acting() as act:
            retract(act, chosen, Standing.WITHDRAWN)
    takers = {each.name for each in admin.config.destinations if each.rejection_notes}
    notes, by_hand = defaultdict(list), []
    with admin.ledger.reading() as connection:
        for row in _listed(connection, selection):
            if row.destination in takers and row.series_instance_uid:
                notes[row.study_id, row.destination].append(row)
            else:
                by_hand.append(_withdrawal(row))
    for rows in notes.values():
        _send_note(admin, rows)
    return [*(_withdrawal(row, True) for rows in notes.values() for row in rows), *by_hand]


def mark_deleted(admin: Admin, selection: Selection) -> int:
    """The admin has deleted by hand what was listed."""
    with admin.acting() as act:
        rows = _listed(act.connection, selection)
        for row in rows:
            _mark_withdrawn(act.connection, row)
            what = f"{row.sop_instance_uid} at {row.destination}"
            act.record("deleted by hand", row.study_id, row.job_id, what)
    return len(rows)


def _findings(connection: Connection, selection: Selection, model: str | None) -> list[int]:
    query = select(findings.c.id, findings.c.content).join(jobs).where(IN_FORCE)
    query = query.where(jobs.c.study_id.in_(selection.query()))
    if model is None:
        return list(connection.scalars(query))
    name, _, version = model.strip().rpartition("=")
    if not version:
        raise CannotDo("name a model's version as `engines list` gives it, or as NAME=VERSION")
    mentions = cast(findings.c.content, Text).contains(version, autoescape=True)
    return [
        finding
        for finding, content in connection.execute(query.where(mentions))
        if any(
            its_version == version and name in ("", its_name)
            for its_name, its_version in content.get("models_sent", content["models"]).items()
        )
    ]


def _listed(connection: Connection, selection: Selection) -> Sequence[Row[Any]]:
    query = (
        select(outbox, jobs.c.study_id, *studies.c[_ABOUT])
        .select_from(outbox.join(jobs).join(studies))
        .where(outbox.c.state == State.TO_WITHDRAW)
    )
    if not selection.is_everything:
        query = query.where(jobs.c.study_id.in_(selection.query()))
    return connection.execute(query.order_by(outbox.c.id)).all()


def _withdrawal(row: Row[Any], by_rejection_note: bool = False) -> Withdrawal:
    what = row.destination, sop_classes.CREATED[row.sop_class_uid]
    uids = row.study_instance_uid, row.series_instance_uid, row.sop_instance_uid
    return Withdrawal(
        row.study_id, row.accession_number, *what, *uids, row.reason, by_rejection_note
    )


def _send_note(admin: Admin, rows: list[Row[Any]]) -> None:
    # Slow to import, and seldom needed.
    from pydicom import Dataset, dcmread

    from dicom_node.results.rejection_note import build_rejection_note
    from dicom_node.results.source import identity_of

    first, spool, header = rows[0], admin.ledger.spool, Dataset()
    if first.file:
        header = dcmread(spool.path(first.file), stop_before_pixels=True)
    else:
        header.StudyInstanceUID = first.study_instance_uid
        header.AccessionNumber = first.accession_number
        header.PatientID, header.PatientName = first.patient_id, first.patient_name
        header.StudyDate = (first.study_date or "").replace("-", "")
    results = [Result(x.sop_class_uid, x.sop_instance_uid, x.series_instance_uid) for x in rows]
    note = build_rejection_note(identity_of(header), results, first.reason)
    files = {note.data: spool.write(note.data)}
    with admin.acting() as act:
        # None is left if the study was erased meanwhile. The note is then swept away.
        if sum(_mark_withdrawn(act.connection, row) for row in rows):
            owe(act, first.job_id, None, {note: [first.destination]}, files)
            act.connection.execute(update(jobs).filter_by(id=first.job_id).values(holds_files=True))
            act.record("rejection note", first.study_id, first.job_id, first.destination)


def _mark_withdrawn(connection: Connection, row: Row[Any]) -> int:
    this = update(outbox).filter_by(id=row.id, state=State.TO_WITHDRAW)
    return connection.execute(this.values(state=State.WITHDRAWN)).rowcount
