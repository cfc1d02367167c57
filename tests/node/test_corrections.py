import copy

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.uid import ExplicitVRLittleEndian

from tests.support.ct import changed, ct
from tests.support.images import chest, chest_pixels, saved
from tests.support.node import destination
from tests.support.peers import Pacs
from tests.support.programs import dciodvfy_errors, eventually, free_port, program, run
from tests.support.reports import by_modality


def note_on(images, title=codes.DCM.RejectedForPatientSafetyReasons):
    content = hd.ko.KeyObjectSelection(title, images)
    uids = {"series_instance_uid": hd.UID(), "sop_instance_uid": hd.UID()}
    more = {"manufacturer": "PACS", "transfer_syntax_uid": ExplicitVRLittleEndian}
    numbers = {"series_number": 1, "instance_number": 1}
    return hd.ko.KeyObjectSelectionDocument(images, content, **uids, **numbers, **more)


def test_a_wrong_patient_fix_holds_lists_and_issues_anew(node, pacs, tmp_path):
    down, wrong = free_port(), chest(PatientID="WRONG")
    node.start(destination(pacs.port, extra="rejection_notes = true"), destination(down, "down"))
    node.send(wrong)
    old = pacs.take(2)
    node.await_destination(delivered=2)
    node.send(changed([copy.deepcopy(wrong)], PatientID="RIGHT")[0])
    assert {result.PatientID for result in pacs.take(2)} == {"RIGHT"}
    with Pacs(down) as returned:
        node.await_destination(1, delivered=2, held=2, waiting=0)
        assert {result.PatientID for result in returned.take(2)} == {"RIGHT"}
    listed = node.ask("withdraw", "--list")
    assert {x["series_instance_uid"] for x in listed} == {x.SeriesInstanceUID for x in old}
    assert "no current result" in node.run("resend", "--patient", "WRONG", status=1)

    assert "rejection notes: 2" in node.run("withdraw", "--yes")
    (note,) = pacs.take(1)
    assert (note.PatientID, note.ConceptNameCodeSequence[0].CodeValue) == ("WRONG", "113037")
    named = {x.ReferencedSOPSequence[0].ReferencedSOPInstanceUID for x in note.ContentSequence[1:]}
    assert named == {result.SOPInstanceUID for result in old}
    assert dciodvfy_errors(saved(note, tmp_path / "note")) == []
    assert run(program("dsrdump"), tmp_path / "note").returncode == 0
    node.await_destination(to_withdraw=0, waiting=0)


def test_images_that_only_share_a_uid_or_only_pixels_are_both_reported(node, pacs):
    first = chest(PatientID="ONE")
    other = chest(chest_pixels()[:, ::-1], PatientID="TWO", SOPInstanceUID=first.SOPInstanceUID)
    node.start(destination(pacs.port, extra='outputs = ["seg"]'))
    node.send(first, other, chest(PatientID="AN ANONYMISED COPY"))
    segs = {seg.PatientID: seg.PixelData for seg in pacs.take(3)}
    assert segs["ONE"] == segs["AN ANONYMISED COPY"] != segs["TWO"]
    node.await_destination(delivered=3, held=0, to_withdraw=0)


def test_a_ct_is_corrected_and_then_rejected(node, pacs):
    node.start(destination(pacs.port), "[ct]\nquiet_seconds = 1")
    node.send(*(series := ct()))
    node.await_destination(delivered=2)
    node.send(*changed(series, PatientID="RIGHT"))
    node.await_destination(delivered=4, to_withdraw=2)
    assert by_modality(pacs.take(4)[2:])["SR"].PatientID == "RIGHT"
    for keyword in ("PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyDate"):
        series[3].setdefault(keyword, "")
    node.send(note_on([changed(series, StudyTime="", ReferringPhysicianName="")[3]]))
    node.await_destination(to_withdraw=4)


def test_a_rejection_note_cancels_and_a_key_image_note_does_not(node):
    rejected, marked = chest(), chest()
    node.start(destination(port := free_port(), extra='outputs = ["sr"]'))
    node.send(rejected, marked)
    node.await_jobs(analysed=2)
    assert node.send(note_on([rejected]), note_on([marked], codes.DCM.OfInterest)) == [0, 0]
    with Pacs(port) as pacs:
        assert pacs.take(1)[0].StudyInstanceUID == marked.StudyInstanceUID
        eventually(lambda: not node.status.destinations[0].waiting)
    assert len(pacs.offered) == 1
    (study,) = node.ask("find", "--state", "cancelled")
    assert study["where"] == "cancelled: a rejection note names the image"
