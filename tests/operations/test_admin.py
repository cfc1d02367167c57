"""The admin's commands, as an admin runs them."""

import csv
import socket

import pytest

from tests.support.images import NAME, PATIENT_ID, chest, mr, saved
from tests.support.node import destination
from tests.support.peers import Pacs, orthanc, storescp
from tests.support.programs import dicom_node, eventually, free_port
from tests.support.reports import by_modality, impression

pytestmark = pytest.mark.filterwarnings("ignore")
FORMULA = '=HYPERLINK("x")^[bold]\x1b[2J'


def test_where_is_the_result_for_this_accession_number(node, pacs, tmp_path):
    node.start(destination(pacs.port))
    node.run("pause")
    broken, other = chest(AccessionNumber="BROKEN", StudyDate="20260301"), mr()
    broken.PixelData, other.AccessionNumber = broken.PixelData[:100], "MR"
    node.send(chest(AccessionNumber="A'1 ", PatientName=FORMULA, PatientID="P1"), broken, other)
    node.await_jobs(analysed=1, failed=1, declined=1)
    shown = node.run("show", "A'1")
    assert "It is waiting to be sent to pacs: delivery is paused." in shown
    assert "CTR 0." in shown
    assert "^[bold]?[2J" in shown
    assert pacs.offered == []
    node.run("resume", "pacs")
    node.await_destination(delivered=2)

    def found(*options):
        return [(x["accession_number"], x["state"]) for x in node.ask("find", *options)]

    assert found() == [("MR", "declined"), ("BROKEN", "failed"), ("A'1", "delivered")]
    assert found("--patient", "P1", "--state", "delivered") == [("A'1", "delivered")]
    assert found("--since", "2026-03-01", "--until", "20260301") == [("BROKEN", "failed")]
    assert "no study matches" in node.run("show", "%", status=1)
    assert "empty" in node.run("erase", "--patient", "", "--yes", status=2)
    assert "name the studies" in node.run("erase", "--yes", status=1)

    node.run("export", tmp_path / "findings.csv")
    (row,) = csv.DictReader((tmp_path / "findings.csv").read_text("utf-8-sig").splitlines())
    assert row["patient_name"].startswith("'=HYPERLINK")
    assert 0.4 < float(row["ctr"]) < 0.6
    assert "exists" in node.run("export", tmp_path / "findings.csv", status=1)

    assert "queued again: 1" in node.run("retry")
    eventually(lambda: len(node.events("failed")) == 2)
    trail = [(event["actor"], event["action"]) for event in node.ask("audit")]
    assert ("PACS from 127.0.0.1", "received") in trail
    assert {"pause", "resume", "export", "retry", "delivered"} < {action for _, action in trail}
    stages = node.events("received", "analysed", "delivered")
    assert [event["event"] for event in stages if event["study"] == 1] == [
        *("received", "analysed", "delivered", "delivered")
    ]


def test_a_failure_is_over_once_the_image_has_come_whole(node, pacs):
    node.start(destination(pacs.port))
    image = chest()
    whole, image.PixelData = image.PixelData, image.PixelData[:100]
    node.send(image)
    image.PixelData = whole
    node.send(image)
    node.await_destination(delivered=2)
    assert [study["where"] for study in node.ask("find")] == ["delivered to pacs"]


def test_resend_reanalyse_withdraw_and_erase(node, pacs):
    node.start(destination(pacs.port, extra='outputs = ["sr"]'), "[web]\nport = 0")
    image = chest(AccessionNumber="ACC-4711")
    node.send(image, chest(PatientID="OTHER", PatientName="Other", PatientBirthDate=""))
    first, _ = pacs.take(2)
    node.await_destination(delivered=2)
    node.run("resend", "-a", "ACC-4711")
    assert pacs.take(1) == [first]
    node.run("reanalyse", "-a", "ACC-4711")
    (second,) = pacs.take(1)
    earlier = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
    assert earlier.SeriesInstanceUID == first.SeriesInstanceUID != second.SeriesInstanceUID
    node.await_destination(delivered=4)

    assert "no result matches" in node.run("withdraw", "--model", "covid=0", "--yes", status=1)
    listed = node.ask("withdraw", "-a", "ACC-4711", "--yes")
    assert [x["series_instance_uid"] for x in listed] == [
        x.SeriesInstanceUID for x in (first, second)
    ]
    node.run("withdraw", "--done")
    version = node.ask("show", "--study", "2")[0]["findings"][0]["content"]["models"]["covid"]
    assert [x["study"] for x in node.ask("withdraw", "--model", version, "--yes")] == [2]

    def held():
        return b"".join(x.read_bytes() for x in (node.folder / "data").rglob("*") if x.is_file())

    secrets = NAME, PATIENT_ID, "ACC-4711", image.StudyInstanceUID, image.SOPInstanceUID
    assert all(secret.encode() in held() for secret in secrets)
    assert dicom_node("erase", "-p", PATIENT_ID, "-c", node.config, input="n\n").returncode == 1
    node.run("erase", "--patient", PATIENT_ID, "--yes")
    assert not [x for x in (*secrets, first.SOPInstanceUID) if x.encode() in held()]
    assert [study["patient_id"] for study in node.ask("find")] == ["OTHER"]
    assert len(list((node.folder / "data" / "spool").iterdir())) == 4  # image, report, 2 pictures
    assert node.ask("audit")[-1]["action"] == "erased"


def test_a_silent_trial_shows_and_never_sends(node, pacs):
    node.start(destination(pacs.port), top='workers = 1\ntrial = ["covid"]')
    node.send(image := chest())
    report = by_modality(pacs.take(2))["SR"]
    assert impression(report).startswith("CTR")
    assert not any(word in data.lower() for data in pacs.offered for word in (b"covid", b"pneum"))
    node.stop()
    node.start(destination(pacs.port), top='workers = 1\ntrial = ["covid", "cardiothoracic"]')
    node.send(silent := chest(AccessionNumber="SILENT"))
    node.await_jobs(analysed=2)
    assert "on trial" in node.run("show", "SILENT")
    node.stop()
    node.start(destination(pacs.port))
    node.send(image, silent, live := chest())
    assert {result.StudyInstanceUID for result in pacs.take(2)} == {live.StudyInstanceUID}
    assert "no current result" in node.run("resend", "-a", "SILENT", status=1)
    assert len(pacs.offered) == 4


def test_pulled_studies_are_analysed_and_delivered_only_on_request(node, tmp_path):
    with orthanc(tmp_path / "orthanc", node.port, route=False) as pacs:
        for day in (1, 2, 9):
            pacs.store(chest(StudyDate=f"2020030{day}", AccessionNumber=f"A{day}"))
        pacs.store(mr())
        node.start(destination(pacs.port), "[[rules]]\nolder_than_days = 30\nanalyses = []")
        assert len(node.ask("pull", "--since", "1990-01-01", "--dry-run")) == 3
        node.run("pull", "--since", "2020-03-01", "--until", "2020-03-02")
        node.run("pull", "--accession", "A9")
        node.await_destination(held=6, waiting=0)
        assert pacs.count == 4
        node.run("resend", "--accession", "A2")
        node.await_destination(held=4, delivered=2)
        assert pacs.count == 6


def test_send_reaches_this_node_and_any_other(node, tmp_path):
    saved(chest(), tmp_path / "in" / "a")
    saved(mr(), tmp_path / "in" / "b")
    node.start(listener='allowed_callers = ["PACS"]')
    assert "2 of 2" in node.run("send", tmp_path / "in")
    node.await_jobs(analysed=1, declined=1)
    (tmp_path / "in" / "notes.txt").write_text("hello")
    with storescp(tmp_path / "out") as port:
        sent = node.ask("send", tmp_path / "in", "--to", f"ANY@127.0.0.1:{port}", status=1)
    assert sorted(each["stored"] for each in sent) == [False, True, True]
    assert len(list((tmp_path / "out").iterdir())) == 2
    assert "TITLE@HOST:PORT" in node.run("send", tmp_path / "in", "--to", "A@b", status=2)


def test_doctor_gives_each_failure_its_remedy(node, pacs):
    with Pacs(sop_classes=["1.2.840.10008.5.1.4.1.1.88.33"]) as old:
        others = destination(free_port(), "down"), destination(old.port, "old")
        node.configure(destination(pacs.port), *others)
        with socket.create_server(("127.0.0.1", node.port)):
            checks = {check["name"]: check for check in node.ask("doctor", status=1)}
    failed = {name for name, check in checks.items() if check["result"] == "failed"}
    assert failed == {"listener", "destination down", "destination old"}
    assert all(checks[name]["remedy"] for name in failed)
    assert checks["destination old"]["detail"] == "it does not accept Segmentation Storage"
    assert checks["destination pacs"]["result"] == checks["models"]["result"] == "ok"
    assert not (node.folder / "data").exists()
