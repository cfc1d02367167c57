import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import requests

from dicom_node.config import WebDestination
from dicom_node.peers.dicomweb import connect
from dicom_node.peers.link import Refused, Unreachable
from tests.support.certificates import certified
from tests.support.images import chest, saved
from tests.support.node import Node
from tests.support.peers import orthanc
from tests.support.programs import eventually, free_port
from tests.support.reports import by_modality

TOKEN = "a-token-of-some-length"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}


def listening(port, extra=""):
    return f'[dicomweb]\nport = {port}\ntoken = "{TOKEN}"\n{extra}'


def test_orthanc_sends_and_receives_by_stow_rs(node, tmp_path):
    port = free_port()
    client = {"Url": f"http://127.0.0.1:{port}/dicom-web/", "HttpHeaders": AUTHORISED}
    with orthanc(tmp_path / "orthanc", DicomWeb={"Servers": {"node": client}}) as pacs:
        node.start(listening(port), f'[[destinations]]\nname = "pacs"\nurl = "{pacs.dicomweb}"')
        study = pacs.json("/instances", saved(chest(), tmp_path / "a").read_bytes())["ParentStudy"]
        pacs.request("/dicom-web/servers/node/stow", json.dumps({"Resources": [study]}).encode())
        eventually(lambda: node.status.destinations[0].delivered == 2)
        assert set(by_modality(pacs.instances(study))) == {"CR", "SEG", "SR"}


def test_a_request_is_answered_part_by_part(node, tmp_path):
    edited = chest(SOPInstanceUID="1.2.3.4", ImageComments="--x is not always a boundary")
    port, image = free_port(), saved(edited, tmp_path / "a").read_bytes()
    node.start(listening(port))

    def post(*parts, path="", end=b"--x--", headers=AUTHORISED):
        body = b"".join(b"--x\r\nContent-Type: application/dicom\r\n\r\n%b\r\n" % x for x in parts)
        kind = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=x'}
        url = f"http://127.0.0.1:{port}/dicom-web/studies{path}"
        return requests.post(url, b"a preamble\r\n" + body + end, headers=kind | headers)

    assert post(image, headers={}).status_code == 401
    assert post(image, headers=AUTHORISED | {"Content-Type": "text/plain"}).status_code == 415
    assert post(image, end=b"").status_code == 400
    assert post(image, path="/1.2.3").status_code == 409
    assert sum(node.status.jobs.values()) == 0
    mixed = post(b"not DICOM", image)
    assert mixed.status_code == 202
    assert len(mixed.json()["00081198"]["Value"]) == len(mixed.json()["00081199"]["Value"]) == 1
    assert mixed.json()["00081199"]["Value"][0]["00081155"]["Value"] == ["1.2.3.4"]
    node.await_jobs(analysed=1)


def test_delivery_over_tls_needs_a_certificate_that_is_trusted(tmp_path):
    certified("node")
    port = free_port()
    peer = {"name": "node", "url": f"https://127.0.0.1:{port}/dicom-web", "token": TOKEN}
    with Node(tmp_path) as node:
        node.start(listening(port, 'certificate = "node.pem"\nkey = "node.key"'))
        with connect(WebDestination(**peer)) as link, pytest.raises(Unreachable, match="SSLError"):
            link.store(saved(chest(), tmp_path / "a"))
        with connect(WebDestination(**peer, ca_file="node.pem")) as link:
            assert link.store(saved(chest(), tmp_path / "a")) is None
        node.await_jobs(analysed=1)


@pytest.mark.parametrize(("status", "error"), [(200, Refused), (503, Refused), (307, Unreachable)])
def test_only_an_answer_that_lists_the_object_counts(status, error, tmp_path):
    paths = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Location", "/login")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        peer = WebDestination(name="x", url=f"http://127.0.0.1:{server.server_port}")
        with connect(peer) as link, pytest.raises(error):
            link.store(saved(chest(), tmp_path / "a"))
        server.shutdown()
    assert paths == ["/studies"]
