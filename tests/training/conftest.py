"""Training in miniature: a few steps from random weights, on pictures made from RG1."""

import csv
import importlib.util
import itertools

import cv2
import numpy as np
import pytest

from tests.support.images import chest_pixels

if not importlib.util.find_spec("torch"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def run(tmp_path):
    from training.loop import Budget, Run

    return Run(tmp_path / "run", Budget(2), pretrained=False)


def write_manifest(folder, rows):
    with (folder / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="session")
def folder(tmp_path_factory, usual):
    """A data folder of 90 patients from three sites. The class shows in the lungs' texture."""
    data, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    radiographs, decline = data / "radiographs", data / "decline"
    radiographs.mkdir(), decline.mkdir()
    heart, lungs = (segment.mask for segment in usual.segments)
    rows = []
    labels = itertools.cycle(["normal", "pneumonia", "covid"])
    for number, label in zip(range(90), labels, strict=False):
        blotches = cv2.resize(rng.normal(0, 14, (40, 40)), lungs.shape[::-1])
        grain = rng.normal(0, {"normal": 0, "pneumonia": 8, "covid": 25}[label], lungs.shape)
        planes = {
            "image": np.clip(chest_pixels() / 17 + blotches + grain * lungs, 0, 255),
            "heart_mask": 255 * heart,
            "lungs_mask": 255 * lungs,
        }
        site = ["jsrt", "nih", "nih", "nih", "hannover"][number % 5]
        row = {"patient": f"p{number}", "source": site, "label": label, "view": "PA"}
        for key, plane in planes.items():
            row[key] = f"{number}-{key}.png" if key == "image" or site != "nih" else ""
            side = 512 if number % 2 else 256
            small = cv2.resize(plane.astype(np.uint8), (side, side))
            cv2.imwrite(str(radiographs / f"{number}-{key}.png"), small)
        outlined = {"mask_source": site, "ctr": usual.ctr, "lung_convention": "visible"}
        row |= outlined if site != "nih" else dict.fromkeys(outlined)
        rows.append(row | {"cardiomegaly": number % 2, "before_2020": int(label != "covid")})
    write_manifest(radiographs, rows)
    cv2.imwrite(str(decline / "noise.png"), rng.integers(256, size=(200, 200), dtype=np.uint8))
    write_manifest(
        decline, [{"id": f"x{n}", "image": "noise.png", "kind": "limb"} for n in range(9)]
    )
    return data


@pytest.fixture(scope="session")
def cases(folder):
    from training.data.cases import radiographs, to_decline

    return radiographs(folder) + to_decline(folder)
