"""Scores of three-class probabilities. Classes are numbers, and -1 is none."""

import numpy as np

from dicom_node.analyses.covid.classifier import CLASSES, COVID
from dicom_node.analyses.covid.heads import Array
from training.evaluation.statistics import auc, estimate, mean
from training.evaluation.tables import Cells

_BINS = 10


def balanced_accuracy(answers: Array, truth: Array) -> float:
    return float(np.mean([mean(answers[truth == n] == n) for n in range(len(CLASSES))]))


def reliability(confidence: Array, right: Array, truth: Array) -> tuple[Array, Array, Array]:
    """Each bin's weight, mean confidence and accuracy, at the equal prevalence that is assumed."""
    classes = truth.astype(int)
    weights = 1 / np.bincount(classes)[classes]
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(int)
    total, sure, hits = (np.bincount(bins, weights * x) for x in (1, confidence, right))
    filled = total > 0
    return total[filled] / total.sum(), sure[filled] / total[filled], hits[filled] / total[filled]


def calibration_error(confidence: Array, right: Array, truth: Array) -> float:
    weights, sure, hits = reliability(confidence, right, truth)
    return float(weights @ abs(sure - hits))


def branch_cells(patients: list[str], probabilities: Array, truth: Array) -> Cells:
    """With no operating point: the likeliest class is the answer."""
    ill = truth > 0
    odds = probabilities[ill, COVID] / probabilities[ill, 1:].sum(axis=1)
    theirs = [patient for patient, chosen in zip(patients, ill, strict=True) if chosen]
    return {
        "Balanced accuracy": estimate(
            balanced_accuracy, patients, probabilities.argmax(axis=1), truth, digits=2
        ),
        "AUC, COVID-19 against the rest": estimate(
            auc, patients, probabilities[:, COVID], truth == COVID, digits=2
        ),
        "AUC, COVID-19 against pneumonia": estimate(
            auc, theirs, odds, truth[ill] == COVID, digits=2
        ),
    }
