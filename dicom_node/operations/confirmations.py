"""What a reader has confirmed of a case, and those cases as a training folder."""

import csv
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Row, func, select, update

from dicom_node.config import Config, Inference
from dicom_node.findings import Declined, Pattern, Severity, Unreadable
from dicom_node.ledger.retraction import IN_FORCE
from dicom_node.ledger.tables import findings, instances, jobs, studies
from dicom_node.operations.admin import Admin, CannotDo, NotFound, timestamp

_RADIOGRAPHS = "image", "patient", "source", "view", "label", "label_origin", "cardiomegaly"
_SLICES = "file", "patient", "label"
_LONGEST_SIDE = 512


@dataclass(frozen=True)
class Confirmation:
    """None is "not assessed"."""

    cardiomegaly: bool | None = None
    covid: Pattern | None = None
    pectus: Severity | None = None


@dataclass(frozen=True)
class Exported:
    cases: int
    without_image: int  # expired; once the PACS has sent them again they can be exported


def confirm(admin: Admin, finding: int, confirmation: Confirmation) -> int:
    """Returns the study's number. A confirmation of nothing clears the earlier one."""
    about = select(jobs.c.study_id, jobs.c.id, jobs.c.ct_study).join_from(findings, jobs)
    with admin.acting() as act:
        if not (row := act.connection.execute(about.where(findings.c.id == finding)).first()):
            raise NotFound("there are no such findings")
        given = {key: value for key, value in asdict(confirmation).items() if value is not None}
        if given.keys() - ({"pectus"} if row.ct_study else {"cardiomegaly", "covid"}):
            raise CannotDo("pectus excavatum is confirmed on a CT, and the others on a radiograph")
        signed = given | {"reader": admin.name, "at": timestamp(act.at)} if given else None
        act.connection.execute(update(findings).filter_by(id=finding).values(confirmed=signed))
        act.record("confirm", row.study_id, row.id, ", ".join(f"{k} {given[k]}" for k in given))
    return int(row.study_id)


def export_training(admin: Admin, out: Path) -> Exported:
    """`radiographs/` and `slices/`, each with the manifest that training reads."""
    if out.exists() and any(out.iterdir()):
        raise CannotDo(f"{out} is not empty: name a new folder")
    with admin.ledger.reading() as connection:
        cases = list(_cases(admin, connection))
    radiographs = [case for case in cases if case.path and "pectus" not in case.confirmed]
    slices = [case for case in cases if case.path and "pectus" in case.confirmed]
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    count = _write(out / "radiographs", _RADIOGRAPHS, _radiographs(admin.config, radiographs))
    count += _write(out / "slices", _SLICES, map(_slice, slices))
    with admin.acting() as act:
        act.record("export", detail=f"{count} confirmed cases")
    return Exported(count, len(cases) - count)


@dataclass(frozen=True)
class _Case:
    finding: int
    patient: str
    confirmed: dict[str, Any]
    path: Path | None


_Entry = tuple[bytes, tuple[object, ...]]  # a file, and its row, which starts with its name


def _cases(admin: Admin, connection: Connection) -> Iterator[_Case]:
    """The latest confirmation of each image. A patient is known by their first study's number."""
    query = (
        select(findings, jobs.c.study_id, studies.c.patient_id)
        .select_from(findings.join(jobs).join(studies))
        .where(findings.c.confirmed.is_not(None), IN_FORCE)
    )
    rows = connection.execute(query.order_by(findings.c.id))
    for row in {(row.study_id, row.source_uid): row for row in rows}.values():
        first = select(func.min(studies.c.id)).filter_by(patient_id=row.patient_id)
        patient = connection.scalar(first) if row.patient_id else row.study_id
        file = _file_of(connection, row)
        yield _Case(
            row.id, f"site_{patient}", row.confirmed, file and admin.ledger.spool.path(file)
        )


def _file_of(connection: Connection, row: Row[Any]) -> Any:
    """Of the job that brought the image, or of the last that brought it again."""
    uid = row.content.get("image", row.source_uid)
    held = select(instances.c.file).filter_by(sop_instance_uid=uid)
    files = connection.scalars(held.where(instances.c.job_id.in_([row.job_id, row.latest_job])))
    return next(filter(None, files), None)


def _radiographs(config: Config, cases: list[_Case]) -> Iterator[_Entry]:
    # Slow to import, and seldom needed.
    from dicom_node.imaging.drawing import grey_png
    from dicom_node.pipeline import Pipeline, read_dicom

    on_cpu = Inference(backend="onnxruntime", models=config.inference.models)
    with closing(Pipeline(Config(inference=on_cpu))) as pipeline:
        for case in cases:
            with suppress(Declined, Unreadable):
                assert case.path
                chest = pipeline.chest_in(read_dicom(case.path))
                view, said = chest.radiograph.header.projection, case.confirmed
                labels = said.get("covid"), "confirmed by a reader", said.get("cardiomegaly")
                row = f"{case.finding}.png", case.patient, "site", view, *labels
                yield grey_png(chest.view.picture.pixels, _LONGEST_SIDE), row


def _slice(case: _Case) -> _Entry:
    assert case.path
    return case.path.read_bytes(), (f"{case.finding}.dcm", case.patient, case.confirmed["pectus"])


def _write(folder: Path, columns: tuple[str, ...], entries: Iterator[_Entry]) -> int:
    folder.mkdir()
    rows = []
    for data, row in entries:
        (folder / str(row[0])).write_bytes(data)
        rows.append(row)
    with (folder / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *rows])
    return len(rows)
