"""Pictures through the node's own pipeline, as DICOM."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydicom import Dataset
from tqdm import tqdm

from dicom_node.config import Config, Inference
from dicom_node.findings import Cardiothoracic, Declined
from dicom_node.pipeline import Pipeline
from training.data.cases import Case, read_grey
from training.data.dicom import as_radiograph
from training.evaluation.overlap import mask_overlaps


@dataclass(frozen=True)
class Trial:
    case: Case
    finding: Cardiothoracic | None
    refusal: str  # why there is no finding
    overlaps: dict[str, float]


def pipeline_with(models: Iterable[Path]) -> Pipeline:
    return Pipeline(Config(inference=Inference(models=tuple(models))))


def left_out_of(pipeline: Pipeline) -> set[str]:
    """The sites that none of the pipeline's models has seen."""
    manifests = (model.manifest for model in pipeline.backend.models.values())
    return set.intersection(*(set(each.training["left_out"].split()) for each in manifests))


def examine(pipeline: Pipeline, dataset: Dataset) -> tuple[Cardiothoracic | None, str]:
    try:
        findings = pipeline.examine(dataset).findings
    except Declined as reason:
        return None, f"declined: {reason}"
    if isinstance(answer := findings.answers[0], Cardiothoracic):
        return answer, ""
    return None, f"abstained: {findings.abstained[answer.analysis]}"


def run_trials(pipeline: Pipeline, cases: Sequence[Case], view: str | None = None) -> list[Trial]:
    """The header names `view`, or by default each case's own."""
    convention = pipeline.backend.models["heart-lungs"].manifest.outputs["masks"][1]
    trials = []
    for case in tqdm(cases, "evaluating", leave=False, mininterval=5):
        header = case.view if view is None else view
        finding, refusal = examine(
            pipeline, as_radiograph(read_grey(case.image), ViewPosition=header)
        )
        overlaps = {}
        if finding:
            heart, lungs = (segment.mask for segment in finding.segments)
            overlaps = mask_overlaps(case, heart, lungs, convention)
        trials.append(Trial(case, finding and replace(finding, segments=()), refusal, overlaps))
    return trials
