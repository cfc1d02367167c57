"""Who gets in, with what, and how much of it."""

import resource
import shutil
import socket
import ssl
import zlib
from contextlib import ExitStack

import imagecodecs
import numpy as np
import pytest
from pydicom.encaps import encapsulate
from pydicom.uid import DeflatedExplicitVRLittleEndian, JPEG2000Lossless, JPEGBaseline8Bit

from dicom_node.config import Destination
from dicom_node.peers.dimse import associate, plainly, proposals_for
from dicom_node.peers.link import Refused, Unreachable
from dicom_node.wire.negotiation import VERIFICATION
from dicom_node.wire.part10 import FileMeta
from tests.support.certificates import certified
from tests.support.ct import ct
from tests.support.images import chest, mr, saved
from tests.support.node import AE_TITLE, destination
from tests.support.peers import server
from tests.support.programs import eventually, free_port, program, run

pytestmark = pytest.mark.filterwarnings("ignore")


def address_of(node, **more):
    return Destination(name="node", ae_title=AE_TITLE, host="127.0.0.1", port=node.port, **more)


def test_an_address_that_is_not_listed_is_turned_away(node):
    node.start(listener='allowed_addresses = ["127.0.0.2/31"]')
    assert node.send(mr()) is None
    assert "allowed_addresses" in node.events("rejected")[0]["reason"]
    with socket.create_connection(("127.0.0.1", node.port), 1, ("127.0.0.3", 0)) as listed:
        with pytest.raises(TimeoutError):  # it waits for us to speak
            listed.recv(1)


def test_tls_verifies_both_sides_in_both_directions(node, tmp_path):
    ours, pacs, stranger = certified("node"), certified("pacs"), certified("stranger")
    port, image, stored = free_port(), saved(chest(), tmp_path / "a"), tmp_path / "stored"
    tls = 'certificate = "node.pem"\nkey = "node.key"\nca_file = "{}.pem"'
    node.start(
        destination(port, extra=tls.format("pacs")),
        destination(port, "impostor", tls.format("stranger")),
        listener=tls.format("pacs"),
    )

    def storescu(*options):
        address = "-aec", AE_TITLE, "127.0.0.1", node.port
        return run(program("storescu"), *options, *address, image).returncode

    assert storescu() != 0
    assert storescu("+tla", "+cf", ours[0]) != 0
    assert storescu("+tls", *stranger[::-1], "+cf", ours[0]) != 0
    assert sum(node.status.jobs.values()) == 0
    stored.mkdir()
    secure = "+tls", *pacs[::-1], "+cf", ours[0]
    with server(port, program("storescp"), *secure, "-od", stored, port):
        assert storescu(*secure) == 0
        node.await_destination(delivered=2)
        assert "verify failed" in eventually(lambda: node.status.destinations[1].problem)
    assert len(list(stored.iterdir())) == 2


def test_a_certificate_must_be_for_the_host_that_is_called(node):
    certified("elsewhere", "127.0.0.2")
    files = {"certificate": "elsewhere.pem", "key": "elsewhere.key", "ca_file": "elsewhere.pem"}
    node.start(listener="\n".join(f'{key} = "{name}"' for key, name in files.items()))
    with pytest.raises(Unreachable, match="mismatch") as caught:
        associate("PACS", address_of(node, **files), plainly(VERIFICATION)).__enter__()
    assert isinstance(caught.value.__cause__, ssl.SSLCertVerificationError)


def test_idle_connections_take_no_place_but_associations_do(node):
    node.start(listener="max_associations = 2")
    with ExitStack() as stack:
        for _ in range(300):
            stack.enter_context(socket.create_connection(("127.0.0.1", node.port)))
        for _ in range(2):
            stack.enter_context(associate("PACS", address_of(node), plainly(VERIFICATION))).echo()
        assert node.send(mr()) is None
        assert "max_associations" in eventually(lambda: node.events("rejected"))[0]["reason"]
    assert eventually(lambda: node.send(mr())) == [0]


def test_what_is_past_a_limit_is_refused_with_the_reason(node, tmp_path):
    node.start("[limits]\nobject_megabytes = 1\nslices = 20", "[ct]\nquiet_seconds = 1")
    assert node.send(chest(np.zeros((900, 900), np.uint16)), chest()) == [0xC000, 0]
    meta = FileMeta(chest().SOPClassUID, "1.2.3", DeflatedExplicitVRLittleEndian)
    (tmp_path / "bomb").write_bytes(meta.encode() + zlib.compress(bytes(50 << 20), wbits=-15))
    with associate("PACS", address_of(node), proposals_for(meta)) as link:
        with pytest.raises(Refused, match="0xC000"):
            link.store(tmp_path / "bomb")
    node.send(*ct())
    node.await_jobs(analysed=1, failed=3)
    assert [job.reason for job in node.status.recently_unreported] == [
        "the study is past the limit of 20 slices",
        *["the object is past the limit of 1 MB"] * 2,
    ]


def claiming(syntax, stream, at, size):
    """An image whose compressed stream claims a size that its header does not."""
    image = chest(np.zeros((200, 200), np.uint8), bits=8)
    image.file_meta.TransferSyntaxUID = syntax
    image.PixelData = encapsulate([stream[:at] + size + stream[at + len(size) :]])
    image["PixelData"].is_undefined_length = True
    return image


def test_under_a_memory_cap_a_huge_claim_is_refused_and_the_next_image_analysed(node):
    node.start()
    for process in (node.process.pid, *node.workers):
        resource.prlimit(process, resource.RLIMIT_DATA, (2 << 30,) * 2)
    grey = np.zeros((200, 200), np.uint8)
    jpeg, j2k = imagecodecs.jpeg8_encode(grey), imagecodecs.jpeg2k_encode(grey, codecformat="j2k")
    node.send(
        chest(Rows=60_000, Columns=60_000),
        claiming(JPEGBaseline8Bit, jpeg, jpeg.index(b"\xff\xc0") + 5, (60_000).to_bytes(2) * 2),
        claiming(JPEG2000Lossless, j2k, 8, (60_000).to_bytes(4) * 2),
        chest(),
    )
    node.await_jobs(analysed=1, failed=3)
    assert all("past the limit" in job.reason for job in node.status.recently_unreported)
    assert len(node.workers) == 1
    assert not node.events("error")


def test_below_the_free_space_mark_the_pacs_keeps_its_study(node, tmp_path):
    mark = (shutil.disk_usage(tmp_path).free >> 20) + 10_000
    node.start(f"[limits]\nfree_megabytes = {mark}")
    assert node.send(chest()) == [0xA700]
    assert sum(node.status.jobs.values()) == 0
    (disk,) = (check for check in node.ask("doctor", status=1) if check["result"] == "failed")
    assert "below the mark" in disk["detail"]


def test_a_uid_is_never_a_path_and_an_open_data_folder_is_closed(node, pacs, tmp_path):
    (tmp_path / "data").mkdir(0o755)
    node.start(destination(pacs.port))
    assert node.send(chest(SOPInstanceUID="../../escaped")) == [0]
    node.await_jobs(failed=1)
    assert not list(tmp_path.rglob("*escaped*"))
    assert (tmp_path / "data").stat().st_mode & 0o777 == 0o700
