"""What is accepted, what is analysed, and who gets which results."""

import csv
from datetime import date

import pytest
from pydicom import dcmread, uid

from dicom_node.imaging.files import read_dicom
from dicom_node.sop_classes import FOR_PRESENTATION, REPORTS
from tests.support.encodings import LOSSLESS, encoded
from tests.support.images import chest, for_processing, mr, saved
from tests.support.node import destination
from tests.support.peers import Pacs
from tests.support.programs import dciodvfy_errors, eventually, program, run
from tests.support.reports import by_modality, impression

pytestmark = pytest.mark.filterwarnings("ignore")


def test_every_lossless_syntax_arrives_over_a_socket(node, pacs, tmp_path):
    node.start(destination(pacs.port, extra='outputs = ["sr"]'))
    images = [dcmread(encoded(name, tmp_path / f"{n}.dcm")) for n, name in enumerate(LOSSLESS)]
    assert [node.send(image) for image in images] == [[0]] * len(images)
    assert len({impression(report) for report in pacs.take(len(images))}) == 1


def test_real_files_have_the_expected_outcomes_over_the_network(node, data):
    with (data / "dicom" / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    node.start()
    for count, row in enumerate(rows, 1):
        path = data / "dicom" / row["file"]
        assert node.send(read_dicom(path)) == [0], row["file"]
        state = eventually(lambda job=count: node.state_of(job))
        assert state.replace("duplicate", "analysed").removesuffix("d") in row["expect"], row[
            "file"
        ]


def test_other_objects_are_accepted_and_dropped_with_a_line_in_the_ledger(node):
    private, video = mr(), mr()
    private.SOPClassUID = "1.2.826.0.1.3680043.2.1125.99"
    video.SOPClassUID = uid.VideoEndoscopicImageStorage
    video.file_meta.TransferSyntaxUID = uid.MPEG4HP41
    del video.PixelData
    node.start()
    assert node.send(private, video) == [0, 0]
    reasons = [job.reason.split(": ")[1] for job in node.status.recently_unreported]
    assert reasons == ["Video Endoscopic Image Storage", "a private SOP class"]
    assert list((node.folder / "data" / "spool").iterdir()) == []


def test_a_for_processing_image_waits_for_its_twin(node, pacs):
    twinned, alone = for_processing(), for_processing()
    twin = chest(SOPClassUID=FOR_PRESENTATION, StudyInstanceUID=twinned.StudyInstanceUID)
    node.start(destination(pacs.port, extra='outputs = ["seg"]'))
    node.send(twinned, alone, twin)
    node.await_jobs(analysed=2, declined=1)
    sources = [seg.SourceImageSequence[0].ReferencedSOPInstanceUID for seg in pacs.take(2)]
    assert sources == [twin.SOPInstanceUID, alone.SOPInstanceUID]


def test_each_destination_gets_its_own_kinds_and_class_of_report(node, pacs, tmp_path):
    old = 'outputs = ["sr", "summary", "presentation-state"]\nsr_class = "enhanced"'
    with Pacs() as other:
        node.start(
            destination(pacs.port, extra='sr_class = "comprehensive-3d"'),
            destination(other.port, "old", old),
        )
        node.send(chest())
        first, second = by_modality(pacs.take(2)), by_modality(other.take(3))
    assert (set(first), set(second)) == ({"SEG", "SR"}, {"SR", "OT", "PR"})
    for report, name in ((first["SR"], "comprehensive-3d"), (second["SR"], "enhanced")):
        assert report.SOPClassUID == REPORTS[name]
        assert dciodvfy_errors(saved(report, tmp_path / name)) == []
        assert run(program("dsrdump"), tmp_path / name).returncode == 0


RULES = """
[[rules]]
older_than_days = 30
analyses = []

[[rules]]
calling_ae_titles = ["ER"]
header = { StationName = "port*", ImageType = "derived" }
analyses = ["covid"]
destinations = ["er"]
"""


def test_the_first_rule_that_matches_decides(node, pacs):
    today = {"StudyDate": f"{date.today():%Y%m%d}", "StationName": "PORTABLE 2"}
    with Pacs() as er:
        node.start(destination(pacs.port), destination(er.port, "er"), RULES)
        node.send(chest(StudyDate="20200101"), chest(**today), calling="ER")
        assert impression(*er.take(1)).startswith("Lungs:")
        node.send(chest(**today))
        assert impression(by_modality(pacs.take(2))["SR"]).startswith("CTR")
        assert len(er.take(2)) == 2
    assert len(pacs.offered) == 2
    assert "a rule of the configuration" in node.status.recently_unreported[0].reason
