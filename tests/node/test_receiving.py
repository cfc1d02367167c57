import copy
import stat

import pytest
from pydicom.uid import RLELossless

from tests.support.images import BIRTH_DATE, NAME, PATIENT_ID, chest, chest_pixels, mr
from tests.support.node import destination
from tests.support.programs import dicom_node
from tests.support.reports import by_modality


def test_bad_objects_get_a_reason_and_the_next_is_analysed(node, pacs):
    node.start(destination(pacs.port))
    truncated, good = chest(), chest()
    truncated.PixelData = truncated.PixelData[:5000]
    assert node.send(mr(), truncated, good) == [0, 0, 0]
    assert {result.StudyInstanceUID for result in pacs.take(2)} == {good.StudyInstanceUID}
    node.await_jobs(analysed=1, declined=1, failed=1)
    reasons = {job.state: job.reason for job in node.status.recently_unreported}
    assert reasons["declined"].endswith("MR Image Storage")
    assert "truncated" in reasons["failed"]


def test_a_resent_image_is_reported_again_only_if_it_changed(node, pacs):
    node.start(destination(pacs.port))
    image = chest()
    transcoded, corrected, retaken = (copy.deepcopy(image) for _ in range(3))
    transcoded.compress(RLELossless, generate_instance_uid=False)
    corrected.PatientID = "SOMEBODY-ELSE"
    retaken.PixelData = (chest_pixels() // 2).tobytes()
    node.send(image, image, transcoded, retaken)
    node.await_destination(delivered=4)
    node.send(corrected)
    node.await_jobs(analysed=3, duplicate=2)
    results = pacs.take(6)
    assert [result.PatientID for result in results].count("SOMEBODY-ELSE") == 2
    assert len({result.SOPInstanceUID for result in results}) == 6


def test_only_allowed_callers_who_call_our_title_get_in(node):
    node.start(listener='allowed_callers = ["PACS"]')
    assert node.send(mr(), calling="STRANGER") is None
    assert node.send(mr(), called="OTHER") is None
    assert node.send(mr()) == [0]
    node.await_jobs(declined=1)
    assert node.events("rejected")[0]["caller"] == "STRANGER from 127.0.0.1"


def test_an_object_that_cannot_be_stored_is_not_acknowledged(node):
    node.start()
    spool = node.folder / "data" / "spool"
    spool.rmdir()
    assert node.send(chest()) == [0xA700]
    spool.mkdir()
    assert node.send(chest()) == [0]


@pytest.mark.filterwarnings("ignore")
def test_logs_and_file_names_hold_no_identity_and_the_data_is_private(node, pacs):
    node.start(destination(pacs.port))
    # Libraries warn about a name of one component, and quote it.
    node.send(chest(PatientName="Zwetschge"), chest(PatientAge="004Y"), chest(StudyDate=NAME))
    node.await_jobs(analysed=2, declined=1)
    assert by_modality(pacs.take(2))["SR"].PatientName == "Zwetschge"
    files = list((node.folder / "data").rglob("*"))
    assert not any(file.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for file in files)
    node.stop()
    told = node.log + dicom_node("status", "-c", node.config, "--json").stdout + str(files)
    for secret in ("Zwetschge", PATIENT_ID, BIRTH_DATE):
        assert secret not in told
