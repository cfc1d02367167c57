from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from dicom_node.analyses.covid.classifier import COVID, decide
from dicom_node.inference.bundle import SHIPPED, Bundle
from training.covid import subtypes
from training.covid.chests import find_lungs, lower_fence, without_duplicates
from training.covid.dense import train_dense
from training.covid.fusion import fit_fusion, operating_point
from training.covid.image_branch import Recipe
from training.covid.labels import partial_label_loss
from training.covid.options import train_image_branch
from training.covid.radiomics_branch import effect_sizes
from training.covid.train import inner_folds, train
from training.data.cases import Case
from training.evaluation.covid.report import evaluate
from training.evaluation.covid.scores import calibration_error
from training.evaluation.trials import pipeline_with
from training.loop import Budget

HEART_LUNGS = Bundle.open(SHIPPED / "heart-lungs")
LABELS = "normal", "pneumonia", "covid"


@pytest.fixture(autouse=True)
def _few_restarts(monkeypatch):
    monkeypatch.setattr(subtypes, "_RESTARTS", 3)


@pytest.fixture(scope="module")
def frontals(cases):
    return [case for case in cases if case.label]


@pytest.fixture(scope="module")
def chests(frontals, tmp_path_factory):
    return find_lungs(frontals, HEART_LUNGS, tmp_path_factory.mktemp("lungs"))


def test_the_whole_method_gives_a_model_that_the_node_runs(frontals, run, tmp_path, monkeypatch):
    monkeypatch.setattr("training.covid.chests._SAME_PICTURE", 1.1)  # all are made from one
    run = replace(run, budget=Budget(12), leave_out=("hannover",))
    bundle = train(frontals, run, Recipe(), HEART_LUNGS, folds=2)
    assert bundle.manifest.training["left_out"] == "hannover"
    with closing(pipeline_with([bundle.folder])) as pipeline:
        report = evaluate(pipeline, frontals, tmp_path)
    assert "| hannover, covid (left out) |" in report
    assert (tmp_path / "calibration.png").exists()


def test_every_option_trains_together(chests, run):
    recipe = Recipe("resnet10t", balance_subtypes=True, generated=4, super_resolution=True)
    bundle = train_image_branch(chests, run, recipe, HEART_LUNGS)
    assert bundle.manifest.training["generated"] == "4"
    for part in ("generator", "super-resolution"):
        moments = torch.load(run.folder / part / "checkpoint.pt")["optimiser"]["state"].values()
        assert np.mean([bool(each["exp_avg"].any()) for each in moments]) > 0.9


def test_no_copy_of_a_kept_out_picture_is_trained_on(chests):
    first = chests[0]
    mirrored = replace(first, thorax=first.thorax[:, ::-1])
    darker = replace(first, thorax=first.thorax**1.3)
    assert without_duplicates([first, mirrored, darker], []) == [first, mirrored]
    assert without_duplicates([darker, mirrored], [first]) == [mirrored]


def test_inner_folds_leave_small_sites_out_whole_and_split_the_rest(frontals):
    folds = inner_folds(frontals, 2)
    by_site = {
        site: {int(f) for f, case in zip(folds, frontals, strict=True) if case.site == site}
        for site in ("nih", "jsrt", "hannover")
    }
    assert by_site == {"nih": {0, 1}, "hannover": {0}, "jsrt": {1}}


def test_a_picture_from_before_2020_is_punished_for_covid_alone():
    not_covid = torch.tensor([[True, True, False]])
    normal, pneumonia, covid = (
        partial_label_loss(5 * row[None], not_covid) for row in torch.eye(3)
    )
    assert normal == pneumonia < 0.2 < 4 < covid


def test_fusion_is_calibrated_and_its_operating_point_holds_on_new_cases():
    rng = np.random.default_rng(0)

    def draw(count):
        truth = np.arange(count) % 3
        scores = np.exp(3 * (np.tile(1.2 * np.eye(3)[truth], 2) + rng.normal(size=(count, 6))))
        scores = scores.reshape(-1, 2, 3)
        return (scores / scores.sum(axis=2, keepdims=True)).reshape(-1, 6), truth

    branches, truth = draw(4500)
    cases = [Case(Path(), "", "x", label=LABELS[n], before_2020=n != COVID) for n in truth]
    fusion, probabilities = fit_fusion(branches, cases, 0)
    thresholds = operating_point(probabilities, cases)
    branches, truth = draw(3000)
    fused = fusion(branches)
    assert np.mean(fused.argmax(axis=1) == truth) > np.mean(branches[:, :3].argmax(axis=1) == truth)
    assert calibration_error(fused.max(axis=1), fused.argmax(axis=1) == truth, truth) < 0.04
    called = np.array([decide(row, thresholds) == "covid" for row in fused])
    assert called[truth != COVID].mean() < 0.03 < 0.3 < called[truth == COVID].mean()


def test_a_dense_network_works_in_numpy_as_it_was_trained(run):
    inputs = np.random.default_rng(0).normal(5, 2, (500, 3))
    targets = abs(inputs[:, 2:] - 5).astype(np.float32)
    loss, run = torch.nn.functional.l1_loss, replace(run, budget=Budget(500))
    dense = train_dense(
        inputs, targets, chosen=np.array([2]), widths=(64, 16, 1), loss=loss, run=run
    )
    assert abs(dense(inputs) - targets).mean() < 0.1


def test_subtypes_are_numbered_from_the_most_typical(run):
    rng, cluster = np.random.default_rng(0), np.arange(540) % 9
    features = 6 * np.eye(9)[cluster] + rng.normal(size=(540, 9))
    rank, classes = (cluster + 1) % 3, cluster // 3
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subtypes, "_RESTARTS", 30)
        found = subtypes.fit_subtypes(features, classes, -rank, replace(run, budget=Budget(400)))
    assert np.mean(found.ranks(features, classes) == rank) > 0.9


def test_selection_and_the_outlier_fence():
    rng, truth = np.random.default_rng(0), np.arange(3000) % 3
    features = np.c_[rng.normal(truth), rng.normal(size=3000), np.zeros(3000)]
    assert list(effect_sizes(features, [LABELS[n] for n in truth]) >= 0.01) == [True, False, False]
    assert lower_fence(np.linspace(0, 1, 101)) == pytest.approx(0.25 - 1.5 * 0.5)
