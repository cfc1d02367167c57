from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from dicom_node.inference.bundle import SHIPPED, Bundle
from dicom_node.inference.onnx_runtime import OnnxRuntimeModel
from dicom_node.inference.verification import verify
from tests.support.images import chest, chest_pixels, saved
from training import loop
from training.adapt import adapt
from training.data.cases import DataError, for_training
from training.evaluation.report import evaluate
from training.evaluation.trials import pipeline_with
from training.segmentation import direct
from training.segmentation import train as training
from training.segmentation.cross_consistency import PERTURBATIONS, ramp
from training.segmentation.losses import bce_dice, bce_dice_width, focal_dice
from training.segmentation.methods import METHODS
from training.segmentation.targets import target_of
from training.view.train import train as train_view

HEART_LUNGS = Bundle.open(SHIPPED / "heart-lungs")


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(training, "BATCH", 2)


@pytest.fixture
def frontals(cases):
    return for_training(cases, ["limb"])


@pytest.mark.parametrize("name", [*METHODS, direct.NAME])
def test_each_method_exports_what_it_trained(name, frontals, run):
    if name == direct.NAME:
        bundle = direct.train(frontals, run)
    else:
        start = HEART_LUNGS if name.endswith("self-training") else None
        bundle = training.train(name, frontals, run, start)
    assert verify(OnnxRuntimeModel(bundle), bundle, "fp32").passed
    moments = torch.load(run.folder / "checkpoint.pt")["optimiser"]["state"].values()
    assert np.mean([bool(each["exp_avg"].any()) for each in moments]) > 0.8, "gradients arrive"


def test_a_run_that_was_interrupted_ends_as_an_unbroken_one(frontals, run, monkeypatch):
    unbroken = training.train("cbam", frontals, run.part("unbroken"))

    def interrupt(progress, rate=loop._rate):
        if progress:
            raise KeyboardInterrupt
        return rate(progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        patch.setattr(loop, "_rate", interrupt)
        training.train("cbam", frontals, run)
    assert training.train("cbam", frontals, run).graph() == unbroken.graph()
    with pytest.raises(DataError, match="holds another run"):
        training.train("cbam", frontals, replace(run, seed=1))


@pytest.mark.parametrize("loss", [bce_dice, bce_dice_width, focal_dice])
def test_a_loss_rewards_the_truth_and_ignores_what_is_unknown(loss):
    masks, known = torch.zeros(1, 2, 8, 8), torch.ones(1, 2, 8, 8)
    masks[..., 2:6, 2:6], known[..., 7, 2:6] = 1, 0
    right, stray = 20 * masks - 10, 20 * (masks + 1 - known) - 10
    assert loss(right, masks, known) < 0.01 < 1 < loss(-right, masks, known)
    assert abs(loss(stray, masks, known) - loss(right, masks, known)) < 1e-3


def test_the_other_lung_convention_teaches_nothing_behind_the_heart(frontals):
    case = next(case for case in frontals if case.heart_mask)
    same, other = target_of(case, "visible"), target_of(case, "behind_heart")
    assert same.lungs_known.all()
    assert not other.lungs_known[other.heart].any()
    theirs = target_of(replace(case, lung_convention="behind_heart"), "visible")
    assert theirs.lungs_known[theirs.heart].mean() < 0.01


def test_perturbations_change_features_and_their_weight_ramps_up():
    maps = torch.rand(2, 8, 6, 6, generator=torch.Generator().manual_seed(0))
    for perturb in PERTURBATIONS:
        assert 0 < (perturb(maps) - maps).abs().mean() < 1.5 * maps.mean()
    assert ramp(0) < 0.01 < ramp(0.25) < ramp(0.5) == ramp(1) == 1


def test_the_view_check_trains_and_gets_thresholds(cases, run):
    shipped = Bundle.open(SHIPPED / "view")
    bundle = train_view(cases, run, HEART_LUNGS, shipped)
    assert bundle.manifest.thresholds.keys() == shipped.manifest.thresholds.keys()
    assert bundle.manifest.version != shipped.manifest.version


def test_a_site_adapts_the_model_and_points_the_node_at_it(run, tmp_path, usual):
    for number in range(22):
        saved(chest(chest_pixels(400, 380), PatientID=str(number)), tmp_path / "site" / str(number))
    (tmp_path / "site" / "notes.txt").write_text("not an image")
    assert "get a CTR" in adapt(tmp_path / "site", replace(run, learning_rate=2e-4), HEART_LUNGS)
    with closing(pipeline_with([run.folder])) as pipeline:
        findings = pipeline.examine(chest()).findings
    assert findings.models["heart-lungs"] != HEART_LUNGS.manifest.version
    assert findings.answers[0].ctr == pytest.approx(usual.ctr, abs=0.02)
    assert not list(run.folder.rglob("*.png")), "no copy of a radiograph stays behind"


def test_the_evaluation_counts_kept_out_patients_alone(cases, tmp_path):
    some = [case for case in cases if case.site in ("jsrt", "limb")]
    with closing(pipeline_with([])) as pipeline:
        report = evaluate(pipeline, some, tmp_path)
    count = sum(case.fold == "test" and case.site == "jsrt" for case in some)
    assert f"/{count} = " in next(line for line in report.splitlines() if line.startswith("| jsrt"))
    assert (tmp_path / "bland-altman.png").exists()
