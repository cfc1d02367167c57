"""What the ledger is told of an examination, or of the lack of one."""

from dataclasses import replace

from dicom_node.config import Config
from dicom_node.findings import Declined, Result
from dicom_node.ledger.jobs import Ending, Report
from dicom_node.ledger.tables import State
from dicom_node.pipeline import Examination


def report_of(examination: Examination, config: Config, replaces: Result | None = None) -> Report:
    wanted = {output for destination in config.destinations for output in destination.outputs}
    addressed = {
        result: [each.name for each in config.destinations if output in each.outputs]
        for output, result in examination.results(wanted, replaces).items()
    }
    return Report(examination.fingerprint, examination.findings.as_json(), addressed)


def refusal(ending: Ending, problem: Exception) -> Ending:
    state = State.DECLINED if isinstance(problem, Declined) else State.FAILED
    return replace(ending, otherwise=state, reason=str(problem))
