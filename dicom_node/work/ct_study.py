"""A CT job: one report for each acquisition of a study, replaced when its series changes."""

from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from dicom_node.config import Config
from dicom_node.findings import Declined, Result, Unreadable
from dicom_node.ledger.jobs import Ending, Jobs, Received
from dicom_node.ledger.reports import Job, Report
from dicom_node.ledger.tables import Lane
from dicom_node.pipeline import (
    Choice,
    CtImages,
    Examination,
    HeaderReader,
    Pipeline,
    Reconstruction,
    Scan,
    Unreferable,
    first_number,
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


def examine_study(
    job: Job, jobs: Jobs, pipeline: Pipeline, config: Config, choice: Choice
) -> Ending:
    received, stored = jobs.received(job), jobs.bases(job)
    try:
        images, routes, problems = _headers(received, job.lane, pipeline, config)
    except _TooLarge as problem:
        return refusal(Ending(bases_seen=len(stored)), problem)
    bases = {finding: _STORED.validate_python(basis) for finding, basis in stored.items()}
    patience = 0 if job.lane == Lane.UPLOAD else config.ct.gap_seconds
    deadline = received[-1].received_at + patience
    reports, again_at, is_known = [], None, False
    for acquisition in images.acquisitions():
        scan = acquisition[0].scan
        finding = next((x for x in reversed(bases) if bases[x].scan.may_be(scan)), None)
        earlier = None if finding is None else bases[finding]
        candidates = _worth_reporting(acquisition, earlier)
        is_known |= earlier is not None
        if candidates and candidates[0].volume.gap() and jobs.clock() < deadline:
            again_at = deadline
        elif candidates:
            route = routes[candidates[0].origins[0]]
            try:
                found = pipeline.examine_ct(candidates, replace(choice, names=route.analyses))
                reports.append(replace(_report(*found, earlier, route, config), replaces=finding))
            except (Declined, Unreadable, Unreferable) as problem:
                problems.append(problem)

    ending = Ending(reports, again_at=again_at, bases_seen=len(bases))
    problems += [Declined(reason) for _, reason in images.declined()]
    return refusal(ending, problems[0]) if problems and not (is_known or reports) else ending


class _TooLarge(Exception):
    def __init__(self, limit: int) -> None:
        super().__init__(f"the study is past the limit of {limit} slices")


def _headers(
    received: list[Received], lane: Lane, pipeline: Pipeline, config: Config
) -> tuple[CtImages, dict[object, Route], list[Exception]]:
    images, routes, problems = CtImages(), dict[object, Route](), list[Exception]()
    frames = {each.sop_instance_uid: 1 for each in received}
    room, reader = config.limits.slices - len(frames), HeaderReader()
    for each in received:
        if room < 0:
            break
        try:
            header = reader.read(each.path)
            count = int(first_number(header, "NumberOfFrames") or 1)
            room -= count - frames[each.sop_instance_uid]
            frames[each.sop_instance_uid] = count
            routes[each.path] = route = route_of(header, each, config, lane)
            pipeline.check_wants_ct(route.analyses)
            if room >= 0:
                images.add(header, each.path)
        except (Declined, Unreadable) as problem:
            problems.append(problem)
    if room < 0:
        raise _TooLarge(config.limits.slices)
    return images, routes, problems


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
    chosen: Reconstruction,
    examination: Examination,
    earlier: Basis | None,
    route: Route,
    config: Config,
) -> Report:
    replaces = [Result(*uids) for uids in earlier.reports] if earlier else []
    report = report_of(examination, route, config, replaces)
    documents = [
        (each.sop_class_uid, each.sop_instance_uid, each.series_instance_uid)
        for each in report.results
        if each.sop_class_uid in REPORTS.values()
    ]
    measured = len(examination.findings.abstained) < len(examination.answers)
    slices = len(chosen.volume.slices)
    basis = Basis(chosen.scan, chosen.series_uid, slices, measured, documents)
    return replace(report, basis=_STORED.dump_python(basis, mode="json"))
