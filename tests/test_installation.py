"""The package as users install it: outside the checkout, and without PyTorch."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.images import chest, saved
from tests.support.node import Node, destination
from tests.support.programs import json_lines, run

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.skipif(
    not os.environ.get("CI"), reason="downloads every dependency, so it runs only where CI is set"
)


def succeed(*command, **options):
    process = run(*command, **options)
    assert process.returncode == 0, process.stderr
    return process


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    succeed(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_analyze_and_serve_work(origin, programs, pacs, tmp_path, usual):
    requirement = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        succeed(programs / "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
        (requirement,) = Path("dist").glob("*.whl")
    succeed(programs / "pip", "uninstall", "--yes", "dicom-node")
    succeed(programs / "pip", "install", "--no-compile", requirement)
    shutil.rmtree("dist", ignore_errors=True)
    assert "No module named 'torch'" in run(programs / "python", "-c", "import torch").stderr

    command, image = programs / "dicom-node", saved(chest(), Path("a.dcm"))
    (line,) = json_lines(succeed(command, "analyze", image, "--out", "out", "--json"))
    assert line["cardiothoracic"]["ctr"] == pytest.approx(usual.ctr, abs=0.001)
    with Node(tmp_path, [command]) as node:
        node.start(destination(pacs.port))
        node.send(chest())
        assert {result.Modality for result in pacs.take(2)} == {"SEG", "SR"}
