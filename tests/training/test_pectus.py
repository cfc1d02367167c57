from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

from dicom_node.analyses.pectus.indices import Indices
from tests.support.ct import FUNNEL, ct, hounsfield
from tests.support.images import saved
from tests.training.conftest import write_manifest
from training.classifier import MappingClassifier
from training.data.cases import DataError
from training.encoders import MOBILE
from training.evaluation.pectus.comparison import METHODS, compare
from training.evaluation.pectus.spline_funnel import Funnel, deformed
from training.loop import Budget
from training.pectus import classifier
from training.pectus.chests import Chest
from training.pectus.classifier import Recipe, blocks_of
from training.pectus.slices import deformed_slices, site_slices
from training.pectus.train import folds_of, train

PLAIN = replace(FUNNEL, funnel=0, side=0)


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    path = tmp_path_factory.mktemp("ct") / "volume.npz"
    np.savez(path, hu=hounsfield(PLAIN), spacing_mm=(PLAIN.slice_mm, *[PLAIN.pixel_mm] * 2))
    return Chest.read("phantom", path)


def indices_of(section):
    return Indices.of(*(section.masks.transpose(2, 0, 1) / np.float32(255) - 0.5))


def test_tracing_finds_a_phantoms_geometry(traced):
    found = indices_of(traced.sections[20])
    assert found.haller == pytest.approx(PLAIN.indices[0], rel=0.02)
    assert found.correction < 0.03


def test_pressed_funnels_give_every_class(traced):
    assert {each.label for each in deformed_slices(traced, 40)} == {0, 1, 2}


def test_the_spline_moves_the_sternum_as_far_as_it_is_told(traced):
    _, masks = deformed(traced, Funnel(0.3, 0.6, 100, 0.35, 0, 0, 0.4))
    distances = [Indices.of(*(planes - 0.5)).a for planes in masks[10:26]]
    assert min(distances) == pytest.approx(0.7 * indices_of(traced.sections[20]).a, rel=0.04)


def test_both_models_train(traced, run):
    chest_wall, pectus = train([traced], run, Recipe())
    assert pectus.manifest.training["started_from"] == chest_wall.manifest.version


@pytest.mark.parametrize(
    ("backbone", "convolutions"), [("vgg16", [2, 2, 3, 3, 3]), ("vgg19", [2, 2, 4, 4, 4])]
)
def test_the_blocks_of_a_vgg_are_the_papers(backbone, convolutions):
    with torch.device("meta"):
        blocks = blocks_of(timm.create_model(backbone, features_only=True, in_chans=1))
    assert [len(block) // 2 for block in blocks] == convolutions


@pytest.mark.parametrize("depth", [0, 2, 5])
def test_only_the_last_blocks_change(depth, traced, run):
    classifier.train(deformed_slices(traced, 40), run, Recipe(blocks=depth))
    torch.manual_seed(run.seed)
    before = MappingClassifier(MOBILE, 3, False)
    after = MappingClassifier(MOBILE, 3, False)
    state = torch.load(run.folder / "checkpoint.pt")["objective"]
    after.load_state_dict({k.removeprefix("network."): v for k, v in state.items()}, strict=False)
    pairs = zip(blocks_of(before.encoder), blocks_of(after.encoder), strict=True)
    changed = [not torch.equal(old[0], new[0]) for old, new in pairs]
    assert changed == [False] * (5 - depth) + [True] * depth


def test_the_exported_maps_are_grad_cam():
    network, seen = MappingClassifier(MOBILE, 3, False).eval(), []
    network.encoder.register_forward_hook(lambda _, __, maps: seen.append(maps[-1]))
    logits, _, maps = network(torch.rand(1, 1, 96, 96))
    (gradient,) = torch.autograd.grad(logits[0, 2], seen[0])
    grad_cam = (gradient.mean((2, 3), keepdim=True) * seen[0]).sum(1)
    assert torch.allclose(9 * grad_cam, maps[:, 2] - network.head.bias[2], atol=1e-4)


def test_a_sites_own_slices_are_cross_validated_by_patient(run, tmp_path):
    rows = []
    for patient in range(6):
        for image, label in ((2, "normal"), (4, "Normal"), (19, "severe"), (20, "severe")):
            file = saved(ct()[image], tmp_path / f"{patient}-{image}.dcm").name
            rows.append({"file": file, "patient": patient, "label": label})
    write_manifest(tmp_path, rows)
    slices = site_slices(tmp_path)
    assert sorted(map(len, folds_of((each.patient for each in slices), 3))) == [2, 2, 2]
    report = compare(METHODS[-4:], slices, slices, replace(run, budget=Budget(1)), MOBILE, 2)
    assert [line.split(" | ")[0] for line in report.splitlines()[4:]] == [
        f"| {m}" for m in METHODS[-4:]
    ]
    write_manifest(tmp_path, [rows[0] | {"label": "PE"}])
    with pytest.raises(DataError, match="label 'pe'"):
        site_slices(tmp_path)
