"""Pictures through the node's own pipeline, as DICOM."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom import Dataset
from tqdm import tqdm

from dicom_node.config import Config, Inference
from dicom_node.findings import Cardiothoracic, Covid, Declined, Findings
from dicom_node.pipeline import Pipeline
from training.data.cases import Case, read_grey
from training.data.dicom import as_radiograph
from training.evaluation.overlap import mask_overlaps


@dataclass(frozen=True)
class Trial:
    case: Case
    finding: Cardiothoracic | None
    refusal: str  # why there is no CTR
    overlaps: dict[str, float]
    covid: Covid | None


def pipeline_with(models: Iterable[Path]) -> Pipeline:
    return Pipeline(Config(inference=Inference(models=tuple(models))))


def left_out_of(pipeline: Pipeline, *models: str) -> set[str]:
    """The sites that none of these models has seen."""
    manifests = (pipeline.backend.models[name].manifest for name in models)
    return set.intersection(*(set(each.training["left_out"].split()) for each in manifests))


def examine(pipeline: Pipeline, dataset: Dataset) -> tuple[Findings, str]:
    """Also says why there is no CTR."""
    try:
        findings = pipeline.examine(dataset).findings
    except Declined as reason:
        return Findings((), {}), f"declined: {reason}"
    abstention = findings.abstained.get("cardiothoracic")
    return findings, f"abstained: {abstention}" if abstention else ""


def run_trials(pipeline: Pipeline, cases: Sequence[Case], view: str | None = None) -> list[Trial]:
    """The header names `view`, or by default each case's own."""
    convention = pipeline.backend.models["heart-lungs"].manifest.outputs["masks"][1]
    trials = []
    for case in tqdm(cases, "evaluating", leave=False, mininterval=5):
        header = case.view if view is None else view
        findings, refusal = examine(
            pipeline, as_radiograph(read_grey(case.image), ViewPosition=header)
        )
        finding, overlaps = findings.of(Cardiothoracic), {}
        if finding:
            heart, lungs = (segment.mask for segment in finding.segments)
            overlaps = mask_overlaps(case, heart, lungs, convention)
            finding = replace(finding, segments=())
        trials.append(Trial(case, finding, refusal, overlaps, findings.of(Covid)))
    return trials
