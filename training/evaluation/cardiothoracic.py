"""How well masks, diameters, CTR and flag agree with the references. Each gives a table's cells."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dicom_node.imaging.picture import Box
from training.data.cases import read_mask
from training.evaluation.statistics import Values, auc, correlation, estimate, icc, mean, share
from training.evaluation.tables import Cells
from training.evaluation.trials import Trial


def _ratios(trials: Sequence[Trial]) -> tuple[list[str], Values, Values]:
    pairs = [
        (t.case.patient, t.finding.ctr, t.case.ctr) for t in trials if t.finding and t.case.ctr
    ]
    return [p[0] for p in pairs], np.array([p[1] for p in pairs]), np.array([p[2] for p in pairs])


def ratio_cells(trials: Sequence[Trial]) -> Cells:
    patients, ours, theirs = _ratios(trials)
    return {
        "Given a CTR": share([trial.finding is not None for trial in trials]),
        "Mean absolute error": estimate(mean, patients, abs(ours - theirs), digits=4),
        "Off by over 0.05": share(list(abs(ours - theirs) > 0.05)),
        "Bias": estimate(mean, patients, ours - theirs),
        "ICC": estimate(icc, patients, ours, theirs),
    }


def overlap_cells(trials: Sequence[Trial]) -> Cells:
    cells = {}
    for name in ("Dice, lungs", "Dice, heart", "Jaccard, lungs", "Jaccard, heart"):
        scored = [trial for trial in trials if name in trial.overlaps]
        patients, scores = [t.case.patient for t in scored], [t.overlaps[name] for t in scored]
        cells[name] = estimate(mean, patients, scores, digits=4)
    return cells


def diameter_cells(trials: Sequence[Trial]) -> Cells:
    patients = []
    widths: list[list[list[float]]] = []
    for trial in trials:
        if trial.finding and trial.case.heart_mask and trial.case.lungs_mask:
            patients.append(trial.case.patient)
            lengths = trial.finding.cardiac_diameter, trial.finding.thoracic_diameter
            masks = read_mask(trial.case.heart_mask), read_mask(trial.case.lungs_mask)
            widths.append([[x.value for x in lengths], [Box.around(m).width for m in masks]])
    cells = {}
    for name, (ours, theirs) in zip(("Cardiac", "Thoracic"), np.transpose(widths), strict=False):
        cells[f"{name} bias, %"] = estimate(mean, patients, 100 * (ours / theirs - 1), digits=1)
        cells[f"{name} correlation"] = estimate(correlation, patients, ours, theirs)
    return cells


def flag_cells(trials: Sequence[Trial]) -> Cells:
    """The truth is the source's label, or else its masks' CTR above 0.50.

    No answer counts as a miss, and in the AUC as a tie with the threshold.
    """
    patients = [trial.case.patient for trial in trials]
    truth = np.array(
        [round(t.case.ctr, 2) > 0.5 if t.case.ctr else bool(t.case.cardiomegaly) for t in trials]
    )
    right = np.array([t.finding and t.finding.cardiomegaly for t in trials]) == truth
    return {
        "Sensitivity": share(list(right[truth])),
        "Specificity": share(list(right[~truth])),
        "G-mean": estimate(_g_mean, patients, right, truth),
        "AUC": estimate(
            auc, patients, [t.finding.ctr if t.finding else 0.5 for t in trials], truth
        ),
    }


def _g_mean(right: Values, truth: Values) -> float:
    return math.sqrt(mean(right[truth == 1]) * mean(right[truth == 0]))


def plot_bland_altman(groups: dict[str, list[Trial]], path: Path) -> None:
    figure = Figure(figsize=(3.8 * len(groups), 3.4), layout="constrained")
    axes = figure.subplots(1, len(groups), sharex=True, sharey=True, squeeze=False)[0]
    for axis, (name, trials) in zip(axes, groups.items(), strict=True):
        _, ours, theirs = _ratios(trials)
        axis.set(title=name, xlabel="Mean of the two CTRs")
        axis.scatter((ours + theirs) / 2, ours - theirs, s=12, alpha=0.7)
        if len(ours) > 1:
            bias, limit = np.mean(ours - theirs), 1.96 * np.std(ours - theirs, ddof=1)
            axis.axhline(bias, color="black", linewidth=1)
            for level in (bias - limit, bias + limit):
                axis.axhline(level, color="black", linewidth=1, linestyle="--")
    axes[0].set_ylabel("Node less reference")
    figure.savefig(path, dpi=100)
