"""The listener against whatever bytes a broken sender may send."""

import random
import socket
import struct
from contextlib import suppress
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread
from pydicom.uid import ImplicitVRLittleEndian
from pynetdicom import AE, evt
from pynetdicom.dsutils import decode

from dicom_node.config import Destination
from dicom_node.peers.dimse import associate, plainly
from dicom_node.wire import commands
from tests.support.images import chest, saved
from tests.support.peers import recorded
from tests.support.programs import eventually, free_port


@given(st.integers(0, 0xFFFF), st.from_regex(r"[1-9](\.[1-9][0-9]{0,5}){0,6}", fullmatch=True))
def test_pynetdicom_reads_our_commands(status, uid):
    command = {"CommandField": 0x8001, "AffectedSOPInstanceUID": uid, "Status": status}
    data = commands.encode(command)
    theirs = decode(BytesIO(data), True, True)
    assert {key: theirs[key].value for key in command} == commands.decode(data) == command
    assert theirs.CommandGroupLength == len(data) - 12


def test_a_sender_that_drops_or_garbles_leaves_nothing_half_stored(node):
    node.start()
    image, rng = chest(), random.Random(0)
    talk = recorded(image)

    def replay(data):
        with socket.create_connection(("127.0.0.1", node.port), 5) as peer, suppress(OSError):
            peer.sendall(data)
            peer.shutdown(socket.SHUT_WR)
            while peer.recv(1 << 16):
                pass

    for _ in range(40):
        replay(talk[: rng.choice([rng.randrange(900), rng.randrange(len(talk) - 11)])])
    spool = node.folder / "data" / "spool"
    assert sum(node.status.jobs.values()) == 0
    assert not list(spool.iterdir())
    for _ in range(150):
        at = rng.randrange(700)
        replay(talk[:at] + rng.randbytes(2) + talk[at + 2 : 9000])
    replay(b"GET / HTTP/1.1\r\n\r\n")
    replay(struct.pack(">BxI", 1, 0xFFFFFFFF))
    replay(talk)
    eventually(lambda: node.status.jobs["analysed"] == 1)
    assert image.PixelData in (dcmread(file).get("PixelData") for file in spool.iterdir())
    assert "Traceback" not in node.log


@pytest.mark.parametrize("pdu", [4096, 4097, 0])
def test_a_peer_of_implicit_vr_and_small_pdus_gets_the_same_data_set(pdu, tmp_path):
    image, stored, ae, port = chest(), [], AE("OLD"), free_port()
    ae.maximum_pdu_size = pdu
    ae.add_supported_context(image.SOPClassUID, ImplicitVRLittleEndian)
    sizes = []
    handlers = [
        (evt.EVT_C_STORE, lambda event: stored.append(event.dataset) or 0),
        (evt.EVT_DATA_RECV, lambda event: sizes.append(len(event.data) - 6)),
    ]
    ae.start_server(("127.0.0.1", port), block=False, evt_handlers=handlers)
    peer = Destination(name="old", ae_title="OLD", host="127.0.0.1", port=port)
    with associate("US", peer, plainly(image.SOPClassUID)) as link:
        assert link.store(saved(image, tmp_path / "a")) is None
    ae.shutdown()
    assert (stored[0].PixelData, stored[0].PatientName) == (image.PixelData, image.PatientName)
    assert max(sizes) <= (pdu or 1 << 20)
