"""What the ledger is told of an examination, or of the lack of one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from dicom_node.config import AnyDestination
from dicom_node.findings import Declined, Result
from dicom_node.ledger.jobs import Ending, Report
from dicom_node.ledger.tables import State
from dicom_node.pipeline import Examination


def report_of(
    examination: Examination,
    destinations: Sequence[AnyDestination],
    replaces: Sequence[Result] = (),
) -> Report:
    """Destinations that want the same object get the very same one."""
    result_of = cache(lambda output, sr_class: examination.result(output, sr_class, replaces))
    addressed = defaultdict(list)
    for destination in destinations:
        for output in sorted(destination.outputs):
            if result := result_of(output, destination.sr_class if output == "sr" else None):
                addressed[result].append(destination.name)
    return Report(examination.fingerprint, examination.findings.as_json(), addressed)


def refusal(ending: Ending, problem: Exception) -> Ending:
    state = State.DECLINED if isinstance(problem, Declined) else State.FAILED
    return replace(ending, otherwise=state, reason=str(problem))
