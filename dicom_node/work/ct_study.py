"""A CT job: one report for each acquisition of a study, replaced when its series changes."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from dicom_node.config import Config
from dicom_node.findings import Declined, Result, Unreadable
from dicom_node.ledger.jobs import Ending, Job, Jobs, Report
from dicom_node.pipeline import (
    NO_ANALYSIS,
    CtImages,
    Examination,
    Pipeline,
    Reconstruction,
    Scan,
    Unreferable,
    read_dicom,
)
from dicom_node.sop_classes import REPORTS
from dicom_node.work.reports import refusal, report_of
from dicom_node.work.rules import Route, route_of


@dataclass(frozen=True)
class Basis:
    """What a report rests on. The ledger keeps it, as JSON, after the slices have expired."""

    scan: Scan
    series_uid: str
    slices: int
    measured: bool
    reports: list[tuple[str, str, str]]  # the SOP class, SOP instance and series of each


_STORED = TypeAdapter(Basis)


def examine_study(job: Job, jobs: Jobs, pipeline: Pipeline, config: Config) -> Ending:
    received, images, study = jobs.received(job), CtImages(), None
    routes: dict[object, Route] = {}
    problems: list[Exception] = []
    for each in received:
        try:
            header = read_dicom(each.path, pixels=False)
            study = str(header.get("StudyInstanceUID") or "") or None
            routes[each.path] = route = route_of(header, each, config)
            if "pectus" not in route.analyses:
                raise Declined(NO_ANALYSIS)
            images.add(header, each.path)
        except (Declined, Unreadable) as problem:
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
                chosen, examination = pipeline.examine_ct(candidates)
                reports.append(_report(chosen, examination, earlier, routes[chosen.origins[0]]))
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
    chosen: Reconstruction, examination: Examination, earlier: Basis | None, route: Route
) -> Report:
    replaces = [Result(*uids) for uids in earlier.reports] if earlier else []
    report = report_of(examination, route.destinations, replaces)
    documents = [
        (each.sop_class_uid, each.sop_instance_uid, each.series_instance_uid)
        for each in report.results
        if each.sop_class_uid in REPORTS.values()
    ]
    measured = not examination.findings.abstained
    slices = len(chosen.volume.slices)
    basis = Basis(chosen.scan, chosen.series_uid, slices, measured, documents)
    return replace(report, basis=_STORED.dump_python(basis, mode="json"))
