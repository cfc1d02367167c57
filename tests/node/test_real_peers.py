"""The main job, with other people's software on both sides."""

from pydicom import dcmread

from dicom_node.operations.demo import sample_radiograph
from tests.support.images import chest, saved
from tests.support.node import AE_TITLE, destination
from tests.support.peers import orthanc, storescp
from tests.support.programs import dciodvfy_errors, eventually, program, run
from tests.support.reports import by_modality, impression


def test_orthanc_routes_a_radiograph_and_gets_results_in_the_same_study(node, tmp_path):
    with orthanc(tmp_path / "orthanc", node.port) as pacs:
        node.start(destination(pacs.port))
        study = pacs.json("/instances", sample_radiograph().read_bytes())["ParentStudy"]
        # Orthanc routes the two results back as well, and they must cause nothing further.
        node.await_jobs(analysed=1, declined=2)
        stored = by_modality(pacs.instances(study))
        assert pacs.json("/statistics")["CountInstances"] == 3
    assert set(stored) == {"CR", "SEG", "SR"}
    assert impression(stored["SR"]).startswith("CTR 0.")


def test_dcmtk_echoes_sends_and_receives(node, tmp_path):
    source = chest()
    address = "-aec", AE_TITLE, "127.0.0.1", node.port
    with storescp(tmp_path / "received") as port:
        node.start(destination(port))
        assert run(program("echoscu"), *address).returncode == 0
        assert run(program("storescu"), *address, saved(source, tmp_path / "a")).returncode == 0
        eventually(lambda: node.status.destinations[0].delivered == 2)
    files = list((tmp_path / "received").iterdir())
    assert set(by_modality(files)) == {"SEG", "SR"}
    for file in files:
        assert dcmread(file).StudyInstanceUID == source.StudyInstanceUID
        assert dciodvfy_errors(file) == []
