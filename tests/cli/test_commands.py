import json
import shutil
import sys
from pathlib import Path

from dicom_node.inference.bundle import GRAPH, SHIPPED, bundles
from tests.support.programs import dicom_node, run
from tests.support.reports import by_modality, impression


def test_the_demo_prints_what_the_saved_report_says():
    process = dicom_node("demo")
    assert process.returncode == 0, process.stderr
    results = by_modality(Path("demo-results").glob("*.dcm"))
    assert set(results) == {"SEG", "SR"}
    assert impression(results["SR"]) in process.stdout
    assert Path("demo-results/RG1.overlay.png").read_bytes().startswith(b"\x89PNG")


def test_init_writes_a_configuration_that_works_and_overwrites_none():
    assert dicom_node("init").returncode == 0
    status = json.loads(dicom_node("status", "--json").stdout)
    assert status["running"] is False
    assert status["destinations"][0]["name"] == "pacs"
    assert "not running" in dicom_node("status").stdout
    Path("dicom-node.toml").write_text("mine")
    assert dicom_node("init").returncode == 2
    assert Path("dicom-node.toml").read_text() == "mine"


def test_engines_are_listed_and_verified():
    names = [bundle.manifest.name for bundle in bundles()]
    listed = json.loads(dicom_node("engines", "list", "--json").stdout)
    assert [model["name"] for model in listed] == names
    verified = dicom_node("engines", "verify")
    assert verified.returncode == 0
    assert verified.stdout.count("passed") == len(names)


def test_a_damaged_model_is_refused():
    shutil.copytree(SHIPPED / "view", "mine")
    Path("mine", GRAPH).write_bytes(b"half")
    Path("dicom-node.toml").write_text('[inference]\nmodels = ["mine"]')
    verified = dicom_node("engines", "verify")
    assert verified.returncode == 1
    assert "is damaged" in verified.stderr


def test_the_command_starts_without_the_heavy_libraries():
    loaded = run(sys.executable, "-c", "import sys, dicom_node.cli.app; print(*sys.modules)")
    assert "typer" in loaded.stdout.split()
    assert not {"numpy", "pydantic", "pydicom", "sqlalchemy"} & set(loaded.stdout.split())
