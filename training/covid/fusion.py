"""Fusion, calibration and the operating point, all fitted on out-of-fold predictions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

from dicom_node.analyses.covid.classifier import CLASSES, COVID
from dicom_node.analyses.covid.heads import Array, Fusion
from training.covid.chests import possible_classes
from training.data.cases import Case

_CLASS_WEIGHTS = np.array([0.1, 0.3, 0.9])  # the paper's; calibration undoes their bias
# One such tree has too few leaves to place an operating point among them.
_TREES = 100
_FALSE_COVID = 0.02  # in every group, which leaves room for chance under the 3% allowed
_INDETERMINATE = 0.11
_SMALLEST_GROUP = 30
_OPACITIES = "Atelectasis", "Consolidation", "Edema", "Effusion", "Infiltrat", "Mass", "Pneumonia"


def fit_fusion(branches: Array, cases: Sequence[Case], seed: int) -> tuple[Fusion, Array]:
    """Also returns each case's calibrated probabilities, from the trees that did not see it."""
    # A picture known only not to be COVID-19 counts as the likelier of the other two classes.
    possible = np.array([possible_classes(case) for case in cases])
    labels = ((branches[:, :3] + branches[:, 3:] + 1) * possible).argmax(axis=1)
    forest = RandomForestClassifier(
        _TREES,
        max_depth=7,
        max_features=3,
        min_samples_leaf=min(100, max(len(cases) // 30, 1)),
        random_state=seed,
    )
    # Not out of bag: with these weights, a COVID-19 case is in nearly every tree's bag.
    weights = {"sample_weight": _CLASS_WEIGHTS[labels]}
    shares = cross_val_predict(forest, branches, labels, method="predict_proba", params=weights)
    evidence = Fusion.evidence(shares, branches)
    forest.fit(branches, labels, **weights)
    labelled = possible.sum(axis=1) == 1
    calibration = LogisticRegression(class_weight="balanced", max_iter=1000)
    calibration.fit(evidence[labelled], labels[labelled])
    fusion = replace(_as_arrays(forest), weights=calibration.coef_.T, biases=calibration.intercept_)
    return fusion, calibration.predict_proba(evidence)


def _as_arrays(forest: Any) -> Fusion:
    trees = [estimator.tree_ for estimator in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees])[:-1]
    children = []
    for root, tree in zip(roots, trees, strict=True):
        below = np.stack([tree.children_left, tree.children_right], axis=1)
        children.append(root + np.where(below < 0, np.arange(tree.node_count)[:, None], below))
    return Fusion(
        roots,
        np.concatenate([tree.feature.clip(0) for tree in trees]),
        np.concatenate([tree.threshold for tree in trees]),
        np.concatenate(children),
        np.concatenate([tree.value[:, 0] for tree in trees]),
        np.eye(len(CLASSES)),
        np.zeros(len(CLASSES)),
    )


def control_group(case: Case) -> str:
    """The group of certain non-COVID pictures that a case is in, if any.

    Diseased lungs are a group of their own, so that a source's many clear ones cannot hide them.
    """
    if not case.before_2020:
        return ""
    diseased = case.label == "pneumonia" or any(word in case.label_origin for word in _OPACITIES)
    return f"{case.site} with opacities" if diseased else case.site


def operating_point(probabilities: Array, cases: Sequence[Case]) -> dict[str, float]:
    """False COVID-19 calls come first. The other classes get what doubt is left to spend."""
    groups = defaultdict(list)
    for case, row in zip(cases, probabilities, strict=True):
        groups[control_group(case)].append(row[COVID])
    bars = [
        np.quantile(group, 1 - _FALSE_COVID)
        for name, group in groups.items()
        if name and len(group) >= _SMALLEST_GROUP
    ]
    covid = float(np.ceil(100 * max([0.5, *bars])) / 100)
    best, is_covid = probabilities.max(axis=1), probabilities.argmax(axis=1) == COVID
    spare = _INDETERMINATE * len(cases) - np.count_nonzero(is_covid & (best < covid))
    other = np.sort(best[~is_covid])[max(int(spare), 0)]
    return {"covid": covid, "other": round(float(np.clip(other, 0.45, 0.6)), 2)}
