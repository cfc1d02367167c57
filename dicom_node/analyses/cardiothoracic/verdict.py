"""The cardiomegaly rule, and its wording."""

from dataclasses import dataclass

from dicom_node.config import Thresholds
from dicom_node.findings import Projection

_BORDERLINE = 2  # hundredths


@dataclass(frozen=True)
class Judgement:
    cardiomegaly: bool | None
    threshold: float
    borderline: bool
    statement: str


def judge(ctr: float, view: Projection | None, thresholds: Thresholds) -> Judgement:
    """What is compared is the CTR as it is printed, so that no report contradicts itself."""
    printed = round(ctr, 2)
    low = thresholds.ap_threshold if view == "AP" else thresholds.pa_threshold
    high = thresholds.pa_threshold if view == "PA" else thresholds.ap_threshold
    if printed > high:
        cardiomegaly, threshold = True, high
        comparison, conclusion = f"above {high:.2f}", "cardiomegaly"
    elif printed <= low:
        cardiomegaly, threshold = False, low
        comparison, conclusion = f"not above {low:.2f}", "no cardiomegaly"
    else:
        cardiomegaly, threshold = None, high
        comparison = f"above the PA threshold {low:.2f} but not the AP threshold {high:.2f}"
        conclusion = "cardiomegaly undetermined"
    compared = (low, high) if cardiomegaly is None else (threshold,)
    borderline = any(abs(round(100 * (printed - limit))) <= _BORDERLINE for limit in compared)
    statement = f"CTR {printed:.2f} ({view or 'view unknown'}), {comparison}"
    statement += f"{', borderline' if borderline else ''}: {conclusion}"
    if view == "AP":
        statement += "; the AP projection magnifies the heart"
    return Judgement(cardiomegaly, threshold, borderline, statement + ".")
