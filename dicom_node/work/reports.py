"""What the ledger is told of an examination, or of the lack of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from dicom_node.config import Config
from dicom_node.findings import Abstention, Declined, Finding, Result
from dicom_node.ledger.jobs import Ending
from dicom_node.ledger.reports import Report
from dicom_node.ledger.tables import State
from dicom_node.pipeline import Examination
from dicom_node.work.rules import Route


def report_of(
    examination: Examination, route: Route, config: Config, replaces: Sequence[Result]
) -> Report:
    """No result is ever made of an analysis on trial, so none can be released later."""
    findings, live = examination.findings, examination.without(config.trial)
    # Destinations that want the same object get the very same one.
    result_of = cache(lambda output, sr_class: live.result(output, sr_class, replaces))
    addressed = defaultdict(list)
    for destination in route.destinations if live.findings.answers else ():
        for output in sorted(destination.outputs):
            if result := result_of(output, destination.sr_class if output == "sr" else None):
                addressed[result].append(destination.name)
    statements = {answer.analysis: answer.statement for answer in findings.answers}
    shown = {
        "statements": statements,
        "trial": sorted(config.trial & statements.keys()),
        "models_sent": live.findings.models if addressed else {},
        "image": str(examination.dataset.get("SOPInstanceUID")),
    }
    return Report(
        examination.fingerprint,
        examination.likeness,
        str(examination.dataset.get("StudyInstanceUID")),
        examination.source_uid,
        findings.as_json() | shown,
        addressed,
        {answer.analysis: _verdict(answer) for answer in findings.answers},
        examination.pictures(quick=True) if config.web else {},
    )


def _verdict(answer: Finding) -> str:
    if isinstance(answer, Abstention):
        return "Abstained"
    return next((verdict.meaning for verdict in answer.verdicts.values()), "Answered")


def refusal(ending: Ending, problem: Exception) -> Ending:
    state = State.DECLINED if isinstance(problem, Declined) else State.FAILED
    return replace(ending, otherwise=state, reason=str(problem))
