"""The pectus analysis through the whole pipeline, on patients that its models never saw."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np
from tqdm import tqdm

from dicom_node.analyses.pectus.indices import SEVERITIES, Indices
from dicom_node.analyses.pectus.vote import majority
from dicom_node.findings import Declined, Pectus, Severity
from dicom_node.imaging.picture import Pixels
from dicom_node.pipeline import CtImages, Pipeline
from training.data.dicom import as_ct
from training.evaluation.pectus.phantom import Phantom
from training.evaluation.pectus.spline_funnel import Funnel, deformed
from training.evaluation.statistics import share
from training.evaluation.tables import Cells, table
from training.evaluation.trials import pipeline_with
from training.loop import Run
from training.pectus.chests import Chest
from training.pectus.classifier import Recipe
from training.pectus.slices import label_of
from training.pectus.tracing import MM
from training.pectus.train import folds_of, train

FUNNELS = 3  # for each patient
_RANDOM_PHANTOMS = 20
_SIZES = 1, 1, 0.65  # the last is a child's
PHANTOMS = {
    "no funnel": Phantom(),
    "flat chest": Phantom(half_depth=60),
    "shallow": Phantom(funnel=28),
    "deep": Phantom(funnel=62),
    "narrow": Phantom(funnel=45, funnel_width=24),
    "one-sided": Phantom(funnel=50, side=16),
    "turned by 15 degrees": Phantom(funnel=50, turn=15),
    "one-sided, turned by -25 degrees": Phantom(funnel=40, side=-14, turn=-25),
    "a child's": Phantom(85, 55, funnel=30, funnel_width=25),
}


@dataclass(frozen=True)
class Pressed:
    finding: Pectus | None
    change_error: float | None  # mm, in the sternum's distance from the spine
    truth: list[Severity]  # of the slices that the node classed, or else of the sternal region


def examine(pipeline: Pipeline, hu: Pixels, pixel_mm: float, slice_mm: float) -> Pectus | None:
    images = CtImages()
    for dataset in as_ct(hu, pixel_mm, slice_mm):
        images.add(dataset, dataset)
    try:
        return pipeline.examine_ct(next(images.acquisitions()))[1].findings.of(Pectus)
    except Declined:
        return None


def funnels_in(chest: Chest) -> Iterator[tuple[Pixels, Pixels]]:
    rng = np.random.default_rng(list(chest.patient.encode()))
    return (deformed(chest, Funnel.random(rng)) for _ in range(FUNNELS))


def cross_validate(chests: Sequence[Chest], run: Run, folds: int) -> str:
    plain, pressed = {}, list[Pressed]()
    for number, held in enumerate(folds_of((chest.patient for chest in chests), folds)):
        others = [chest for chest in chests if chest.patient not in held]
        bundles = train(others, run.part(f"fold-{number}"), Recipe())
        with closing(pipeline_with(bundle.folder for bundle in bundles)) as pipeline:
            for chest in tqdm([c for c in chests if c.patient in held], "evaluating", leave=False):
                hu = np.array([section.hu for section in chest.sections])
                plain[chest.patient] = before = examine(pipeline, hu, MM, chest.slice_mm)
                for (hu, masks), size in zip(funnels_in(chest), _SIZES, strict=True):
                    after = examine(pipeline, hu, MM * size, chest.slice_mm * size)
                    pressed.append(_compared(chest, masks, before, after, size))
    undeformed = {patient: _index_cells(finding) for patient, finding in plain.items()}
    return table("Funnels", _funnel_rows(pressed)) + "\n" + table("Undeformed", undeformed)


def _compared(
    chest: Chest, masks: Pixels, before: Pectus | None, after: Pectus | None, size: float
) -> Pressed:
    region = [z for z, section in enumerate(chest.sections) if section.in_region]
    classed = [level.image for level in after.levels] if after else region
    # A slice that has no true indices lies outside the thorax, where there is no funnel.
    known = {z: Indices.of(*(masks[z] - 0.5)) for z in classed}
    truth = [SEVERITIES[label_of(indices) if indices else 0] for indices in known.values()]
    if not (before and after and (indices := known[after.image])):
        return Pressed(after, None, truth)
    original = chest.sections[after.image].masks.transpose(2, 0, 1) / np.float32(255)
    start = Indices.of(original[0] - 0.5, original[1] - 0.5, masks[after.image, 2] - 0.5)
    if start is None:
        return Pressed(after, None, truth)
    old, new = (
        np.interp(after.image, *np.transpose([(x.image, x.sternum_to_spine_mm) for x in f.levels]))
        for f in (before, after)
    )
    return Pressed(after, float(new - old * size - (indices.a - start.a) * MM * size), truth)


def _funnel_rows(cases: Sequence[Pressed]) -> dict[str, Cells]:
    errors = [case.change_error for case in cases]
    right = [
        case.finding is not None and case.finding.levels[place].network == truth
        for case in cases
        for place, truth in enumerate(case.truth)
    ]
    rows = {
        "Measured": share([case.finding is not None for case in cases]),
        "Change right within 3 mm": share(
            [error is not None and abs(error) <= 3 for error in errors]
        ),
        "Its mean absolute error, mm": f"{np.mean([abs(x) for x in errors if x is not None]):.1f}",
        "Slice accuracy": share(right),
        "Vote equals the true majority": share(
            [bool(case.finding and case.finding.vote == majority(case.truth)) for case in cases]
        ),
        "Vote equals the verdict": share(
            [bool(case.finding and case.finding.vote == case.finding.verdict) for case in cases]
        ),
    }
    return {name: {"Result": result} for name, result in rows.items()}


def _index_cells(finding: Pectus | None) -> Cells:
    if finding is None:
        return {"Verdict": "none"}
    return {
        "Verdict": finding.verdict,
        "Haller index": f"{finding.haller_index:.2f}",
        "Correction index": f"{finding.correction_index:.1%}",
    }


def measure_phantoms(pipeline: Pipeline) -> str:
    def errors(phantom: Phantom) -> tuple[float, float]:
        finding = examine(pipeline, phantom.hounsfield(), phantom.pixel_mm, phantom.slice_mm)
        haller, correction = phantom.indices
        if finding is None:
            return np.inf, np.inf
        return finding.haller_index / haller - 1, finding.correction_index - correction

    def cells(truth: str, haller: float, correction: float) -> Cells:
        found = {
            "Haller error": f"{haller:+.1%}",
            "Correction error, points": f"{100 * correction:+.1f}",
        }
        return {"True indices": truth} | found

    rows = {
        name: cells("{:.2f}, {:.1%}".format(*phantom.indices), *errors(phantom))
        for name, phantom in PHANTOMS.items()
    }
    rng = np.random.default_rng(0)
    drawn = np.transpose([errors(Phantom.random(rng)) for _ in range(_RANDOM_PHANTOMS)])
    worst = (max(each, key=abs) for each in drawn)
    rows[f"the worst of {_RANDOM_PHANTOMS} random ones"] = cells("", *worst)
    return table("Phantoms", rows)
