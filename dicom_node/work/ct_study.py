"""A CT job: one report for each acquisition of a study, replaced when its series changes."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter
from pydicom.uid import UID

from dicom_node.config import Config
from dicom_node.findings import Declined, Result, Unreadable
from dicom_node.ledger.jobs import Ending, Job, Jobs, Report
from dicom_node.pipeline import (
    CtImages,
    Examination,
    Pipeline,
    Reconstruction,
    Scan,
    Unreferable,
    read_dicom,
)
from dicom_node.work.reports import refusal, report_of


@dataclass(frozen=True)
class Basis:
    """What a report rests on. The ledger keeps it, as JSON, after the slices have expired."""

    scan: Scan
    series_uid: str
    slices: int
    measured: bool
    report: tuple[str, str, str] | None  # its SOP class, SOP instance and series


_STORED = TypeAdapter(Basis)


def examine_study(job: Job, jobs: Jobs, pipeline: Pipeline, config: Config) -> Ending:
    received, images, study = jobs.received(job), CtImages(), None
    problems: list[Exception] = []
    for each in received:
        try:
            header = read_dicom(each.path, pixels=False)
            images.add(header, each.path)
            study = str(header.get("StudyInstanceUID") or "") or None
        except Unreadable as problem:
            problems.append(problem)

    bases = [_STORED.validate_python(stored) for stored in jobs.bases(job)]
    deadline = received[-1].received_at + config.ct.gap_seconds
    reports, again_at, is_known = [], None, False
    for acquisition in images.acquisitions():
        earlier = next((b for b in reversed(bases) if b.scan.may_be(acquisition[0].scan)), None)
        candidates = _worth_reporting(acquisition, earlier)
        is_known |= earlier is not None
        if candidates and candidates[0].volume.gap() and jobs.clock() < deadline:
            again_at = deadline
        elif candidates:
            try:
                reports.append(_report(*pipeline.examine_ct(candidates), earlier, config))
            except (Declined, Unreadable, Unreferable) as problem:
                problems.append(problem)

    ending = Ending(study, reports, again_at=again_at, bases_seen=len(bases))
    problems += [Declined(reason) for _, reason in images.declined()]
    return refusal(ending, problems[0]) if problems and not (is_known or reports) else ending


def _worth_reporting(
    acquisition: list[Reconstruction], earlier: Basis | None
) -> list[Reconstruction]:
    """Neither a second reconstruction nor a part that is sent again replaces a measurement."""
    if earlier is None or not earlier.measured:
        return acquisition
    return [
        each
        for each in acquisition
        if each.series_uid == earlier.series_uid and len(each.volume.slices) >= earlier.slices
    ]


def _report(
    chosen: Reconstruction, examination: Examination, earlier: Basis | None, config: Config
) -> Report:
    replaces = Result(*earlier.report) if earlier and earlier.report else None
    report = report_of(examination, config, replaces)
    documents = [
        (each.sop_class_uid, each.sop_instance_uid, each.series_instance_uid)
        for each in report.results
        if "SR" in UID(each.sop_class_uid).name
    ]
    measured = not examination.findings.abstained
    slices = len(chosen.volume.slices)
    basis = Basis(chosen.scan, chosen.series_uid, slices, measured, next(iter(documents), None))
    return replace(report, basis=_STORED.dump_python(basis, mode="json"))
