import re
import zipfile
from io import BytesIO

import cv2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.ct import ct
from tests.support.images import chest, chest_pixels, saved
from tests.support.programs import eventually
from training.data.cases import radiographs

pytestmark = pytest.mark.filterwarnings("ignore")


def test_nothing_but_health_is_open_without_the_token(node, console):
    token = node.run("token").strip()
    api, stranger = node.http(console, token), node.http(console, token[:-1])
    paths = api.get("/api/openapi.json").json()["paths"]
    assert len(paths) > 12
    for path, methods in paths.items():
        for method in methods:
            answer = stranger.request(method, re.sub("{.*?}", "1", path))
            assert answer.status_code == (200 if path == "/healthz" else 401), path
    assert stranger.get("/studies").url.endswith("/sign-in")
    assert stranger.get("/static/%2e%2e/app.py").status_code == 404
    assert token not in node.log
    assert stranger.post("/sign-in", data={"name": "A", "token": token}).url.endswith(f"{console}/")
    elsewhere = {"Origin": "http://127.0.0.1:1"}
    pause = {"name": "pacs", "paused": "true"}
    assert stranger.post("/destinations", data=pause, headers=elsewhere).status_code == 403
    assert not node.status.destinations[0].paused


def test_uploads_are_analysed_apart_and_confirmed_cases_can_be_trained_on(
    node, pacs, console, zipped, tmp_path
):
    api, image = node.http(console, node.run("token").strip()), chest()

    def upload(data):
        return api.post("/api/uploads", files={"file": ("a", data)})

    def findings_of(data):
        study = upload(data).json()["study"]
        return eventually(lambda: api.get(f"/api/studies/{study}").json()["findings"])[0]

    dicom = saved(image, tmp_path / "a").read_bytes()
    jpeg = cv2.imencode(".jpg", (chest_pixels() >> 4).astype("u1"))[1].tobytes()
    first, again, picture, volume = map(findings_of, (dicom, dicom, jpeg, zipped(ct())))
    assert first["content"]["cardiothoracic"] == again["content"]["cardiothoracic"]
    ratios = (each["content"]["cardiothoracic"]["ctr"] for each in (first, picture))
    assert next(ratios) == pytest.approx(next(ratios), abs=0.01)
    assert volume["pictures"] == ["overlay", "grad-cam", "profile"]
    for data, reason in (
        (b"", "empty"),
        (b"hello", "not a DICOM file"),
        (zipped([]), "no DICOM image"),
        (zipped([image])[:-30], "damaged"),
        (zipped([chest(), chest()]), "several studies"),
    ):
        assert reason in upload(data).json()["detail"]
    assert api.post("/api/studies/1/reanalyse").json() == {"count": 1}
    assert api.post("/api/studies/1/resend").status_code == 409
    node.await_jobs(analysed=5)
    assert pacs.offered == []
    node.send(image)  # the upload does not make it a repeat
    pacs.take(2)
    node.await_destination(delivered=2)

    def confirm(findings, **said):
        return api.put(f"/api/findings/{findings['id']}/confirmation", json=said).status_code

    assert confirm(picture, covid="pneumonia", cardiomegaly=False) == 204
    assert (confirm(volume, pectus="severe"), confirm(volume, covid="covid")) == (204, 409)
    zipfile.ZipFile(BytesIO(api.get("/api/export/training.zip").content)).extractall("site")
    (case,) = radiographs(tmp_path / "site")
    assert (case.label, case.cardiomegaly) == ("pneumonia", False)
    assert max(case.picture().pixels.shape) == 512
    assert (tmp_path / "site/slices/manifest.csv").read_text().endswith(",severe\n")

    samples = {
        (sample.name.removeprefix("dicom_node_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(api.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["outcomes_total", "analysed"] == 6
    assert samples["delivered_total", "pacs"] == samples["stage_seconds_count", "deliver"] == 2
    assert samples["verdicts_total", "cardiothoracic", "Present"] == 1  # uploads are no drift
