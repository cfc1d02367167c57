"""Experiments that train several models at one budget and give a row for each.

A finished run is not repeated, and an unfinished one is resumed.
"""

import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.cardiothoracic.measurement import measure
from dicom_node.analyses.prediction import predict
from dicom_node.findings import Abstained
from dicom_node.imaging.border import without_border
from dicom_node.inference.bundle import Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from training.data.cases import ADULT_FRONTAL, Case, for_training
from training.evaluation.overlap import mask_overlaps
from training.evaluation.report import refusal_cells
from training.evaluation.statistics import auc, estimate, mean
from training.evaluation.tables import table
from training.evaluation.trials import pipeline_with, run_trials
from training.loop import Run
from training.segmentation import direct
from training.segmentation.train import train as train_segmenter
from training.view.train import train as train_view

_NO_ANSWER = 0.5  # a model that finds no heart is scored as if it had guessed


def compare_methods(names: Sequence[str], cases: Sequence[Case], run: Run) -> str:
    """With no view check and no abstentions, so that every method answers for the same pictures."""
    unseen = [case for case in cases if case.site in run.leave_out and case.ctr]
    labelled = [
        c for c in cases if c.fold == "test" and c.view == "PA" and c.cardiomegaly is not None
    ]
    rows = {}
    for name in names:
        its_run, training = run.part(name), for_training(cases, run.leave_out)
        if name == direct.NAME:
            bundle = direct.train(training, its_run)
        else:
            bundle = train_segmenter(name, training, its_run)
        rows[name] = _method_cells(bundle, unseen, labelled)
    return table("Methods", rows)


def _method_cells(
    bundle: Bundle, unseen: Sequence[Case], labelled: Sequence[Case]
) -> dict[str, str]:
    model, is_direct = OnnxRuntimeModel(bundle), bundle.manifest.name == direct.NAME
    seconds, overlaps = [], []

    def score(case: Case) -> float:
        source = case.picture()
        picture, started = without_border(source), time.process_time()
        if is_direct:
            odds = float(predict(model, picture)[direct.OUTPUT][0])
            seconds.append(time.process_time() - started)
            return odds
        anatomy = segment(model, picture)
        seconds.append(time.process_time() - started)
        rows, columns = source.pixels.shape
        heart, lungs = (
            organ.source_mask((rows, columns)) for organ in (anatomy.heart, anatomy.lungs)
        )
        overlaps.append(mask_overlaps(case, heart, lungs, bundle.manifest.outputs["masks"][1]))
        try:
            return measure(anatomy).ctr
        except Abstained:
            return _NO_ANSWER

    cells = {"Steps": bundle.manifest.training["steps"]}
    for source in sorted({case.mask_source for case in unseen if not is_direct}):
        group = [case for case in unseen if case.mask_source == source]
        errors = [abs(score(case) - (case.ctr or 0)) for case in group]
        cells[f"CTR error, {source}"] = estimate(mean, [case.patient for case in group], errors)
    for name in ("Dice, lungs", "Dice, heart"):
        if scores := [overlap[name] for overlap in overlaps if name in overlap]:
            cells[name] = f"{np.mean(scores):.3f}"
    patients, truth = [c.patient for c in labelled], [bool(c.cardiomegaly) for c in labelled]
    cells["AUC, PA labels"] = estimate(auc, patients, list(map(score, labelled)), truth, digits=2)
    cells["ms a picture"] = f"{1000 * np.median(seconds):.0f}"
    return cells


def compare_unseen_kinds(cases: Sequence[Case], run: Run, heart_lungs: Bundle) -> str:
    """For each kind to decline, a view model that never saw it meets all of its pictures."""
    rows, everything = {}, []
    for kind in sorted({case.kind for case in cases} - {ADULT_FRONTAL}):
        its_run = replace(run.part(kind), leave_out=(kind,))
        view = train_view(cases, its_run, heart_lungs)
        with closing(pipeline_with([view.folder, heart_lungs.folder])) as pipeline:
            trials = run_trials(pipeline, [case for case in cases if case.kind == kind], "PA")
        rows[kind] = refusal_cells(trials)
        everything += trials
    return table("Each kind left out of training", rows | {"all": refusal_cells(everything)})
