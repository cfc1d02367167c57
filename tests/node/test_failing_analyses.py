"""An analysis that raises, crashes, hangs or faults the GPU costs the others nothing."""

import pytest

from tests.support.ct import ct
from tests.support.images import chest
from tests.support.node import destination
from tests.support.plugins import install
from tests.support.programs import eventually
from tests.support.reports import impression

ERRATIC = """
import os, pathlib, time
from dicom_node.analyses.interface import RadiographAnalysis
from dicom_node.findings import Finding
from dicom_node.inference.bundle import InferenceError

def analyse(chest):
    plan = pathlib.Path("plan")
    step, *rest = plan.read_text().split() or [chest.dataset.get("ImageComments")]
    plan.write_text(" ".join(rest))
    match step:
        case "raise": raise ValueError(chest.dataset.PatientName)
        case "crash": os.abort()
        case "hang": time.sleep(3600)
        case "memory": bytearray(1 << 60)
        case "gpu": raise InferenceError("CUDA failed: an illegal memory access")
    return Finding(analysis="erratic", statement="All is well.", verdicts={})

def load(setup):
    return RadiographAnalysis(analyse)
"""
SLOW = """
import pathlib, time
from dicom_node.analyses.interface import CtAnalysis

def load(setup):
    return CtAnalysis(lambda series: pathlib.Path("started").touch() or time.sleep(3600))
"""
REPORT = 'outputs = ["sr"]'


@pytest.fixture
def plan(node, tmp_path):
    node.environment = install(tmp_path / "site", "erratic", ERRATIC)
    return tmp_path / "plan"


def test_the_others_are_reported_and_a_passing_fault_is_retried(node, pacs, plan):
    plan.write_text("raise")
    node.start(destination(pacs.port, extra=REPORT), "[limits]\njob_seconds = 3")
    node.send(chest())
    text = impression(*pacs.take(1))
    assert text.startswith("CTR 0.")
    assert "No result from the erratic analysis, because it met an internal error (Value" in text
    assert len(node.workers) == 1

    plan.write_text("gpu")
    node.send(chest())
    assert impression(*pacs.take(1)).endswith("All is well.")
    assert len(node.workers) == 2

    plan.write_text("crash hang memory crash")
    node.send(chest())
    text = impression(*pacs.take(1))
    assert text.startswith("CTR 0.")
    assert text.endswith("because it failed each time that it was tried.")
    reasons = [event["reason"] for event in node.events("error")]
    assert [reason.split(" at ")[0] for reason in reasons[1:]] == [
        "the worker process died",
        "the worker process did not answer in 3 s",
        "MemoryError",
    ]
    assert "Zwetschge" not in node.log


def test_a_long_ct_does_not_hold_up_a_radiograph_even_with_one_worker(node, pacs, tmp_path):
    node.environment = install(tmp_path / "site", "slow", SLOW)
    node.start(destination(pacs.port, extra=REPORT), "[ct]\nquiet_seconds = 1")
    node.send(*ct())
    eventually((tmp_path / "started").exists)
    node.send(chest())
    assert impression(*pacs.take(1)).startswith("CTR")
    node.await_jobs(active=1, analysed=1)
