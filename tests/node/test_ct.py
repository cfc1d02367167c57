import json
import random

import pytest
from pydicom import dcmread

from tests.support.ct import beside, ct
from tests.support.node import destination
from tests.support.peers import orthanc, send
from tests.support.programs import eventually
from tests.support.reports import by_modality, impression, items

QUICK = "[ct]\nquiet_seconds = 1\n"


def test_later_slices_replace_the_report_and_repeats_do_not(node, pacs):
    datasets = ct()
    node.start(destination(pacs.port), QUICK)
    node.send(*datasets[2:])
    first = by_modality(pacs.take(2))["SR"]
    node.send(*datasets[:2])
    second = by_modality(pacs.take(2))["SR"]
    named = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert named.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == first.SOPInstanceUID
    assert any(first.SOPInstanceUID in item.TextValue for item in items(second, "Comment"))
    node.send(*datasets, *beside(datasets, SliceThickness=4))
    node.await_jobs(analysed=2, duplicate=1)
    assert len(pacs.offered) == 4


def test_a_series_that_a_rule_leaves_out_does_not_stand_in_for_another(node, pacs):
    wanted = ct(SliceThickness=1)
    preferred = beside(wanted, SliceThickness=4, SeriesDescription="BONE")
    rule = '[[rules]]\nheader = { SeriesDescription = "bone" }\nanalyses = ["covid"]'
    node.start(destination(pacs.port, extra='outputs = ["seg"]'), QUICK, rule)
    node.send(*preferred, *wanted)
    (seg,) = pacs.take(1)
    assert seg.ReferencedSeriesSequence[0].SeriesInstanceUID == wanted[0].SeriesInstanceUID


def test_a_gap_is_waited_for_and_at_the_deadline_gets_an_abstention(node, pacs):
    filled, left = ct(), ct()
    node.start(destination(pacs.port, extra='outputs = ["sr"]'), QUICK + "gap_seconds = 8")
    node.send(*filled[:9], *filled[10:], *left[:9], *left[10:])
    eventually(lambda: len(node.events("waiting")) == 2)
    assert pacs.offered == []
    node.send(filled[9])
    measured, abstained = pacs.take(2)
    assert measured.StudyInstanceUID == filled[0].StudyInstanceUID
    assert impression(measured).startswith("Haller index")
    assert "slices are missing" in impression(abstained)
    node.send(left[9])
    (replacement,) = pacs.take(1)
    assert impression(replacement) == impression(measured)
    assert "PredecessorDocumentsSequence" in replacement


@pytest.mark.parametrize("name", ["philips_Lung_Dx-A0001", "siemens_Lung_Dx-A0002"])
def test_real_series_go_through_orthanc_in_any_order(name, data, node, pacs, analyzer, tmp_path):
    files = sorted((data / "ct" / "series" / name).iterdir())
    (offline,) = analyzer.analyze_each(files)
    with orthanc(tmp_path / "orthanc", node.port) as archive:
        node.start(destination(archive.port), top='workers = 1\ndata_dir = "routed"')
        for file in files:
            study = archive.json("/instances", file.read_bytes())["ParentStudy"]
        eventually(lambda: node.status.destinations[0].delivered == 2)
        query = {"Level": "Instance", "Query": {"Modality": "SR"}}
        assert len(archive.json("/tools/find", json.dumps(query).encode())) == 1
        routed = by_modality(archive.instances(study))
    node.stop()

    node.start(destination(pacs.port), top='workers = 1\ndata_dir = "shuffled"')
    datasets = random.Random(0).sample([dcmread(file) for file in files], len(files))
    for part in range(3):
        send(node.port, datasets[part::3])
    shuffled = by_modality(pacs.take(2))
    assert impression(routed["SR"]) == impression(shuffled["SR"]) == offline.pectus.statement
    assert routed["SEG"].PixelData == shuffled["SEG"].PixelData
    assert offline.pectus.verdict == "normal"
