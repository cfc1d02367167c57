"""What the node talks to, all on loopback: a small PACS, DCMTK's storescp, and Orthanc."""

import json
import os
import queue
import signal
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.sop_class import Verification

from dicom_node.sop_classes import REPORTS
from tests.support.programs import eventually, free_port, is_listening, missing, program

RESULT_CLASSES = (
    uid.SegmentationStorage,
    uid.SecondaryCaptureImageStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.KeyObjectSelectionDocumentStorage,
    *REPORTS.values(),
)
ABORT = 0xFFFF
DICOMWEB = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


def send(port, datasets, calling="PACS", called="CHEST_AI"):
    """The status of each, or None if the association was refused."""
    ae = AE(calling)
    for context in {(d.SOPClassUID, d.file_meta.TransferSyntaxUID) for d in datasets}:
        ae.add_requested_context(*context)
    association = ae.associate("127.0.0.1", port, ae_title=called)
    if not association.is_established:
        return None
    try:
        return [association.send_c_store(dataset).get("Status") for dataset in datasets]
    finally:
        association.release()


def without_delay(transport):
    transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Pacs:
    """Stores what it is sent, unless `answer` gives another status for it."""

    def __init__(self, port=None, sop_classes=None, handlers=(), keep=None):
        self._handlers = [(evt.EVT_C_STORE, self._store), (evt.EVT_DATA_RECV, self._cut), *handlers]
        self._keep = keep  # takes what is stored, in place of `take` and `offered`
        self.cuts_off, self.cut_off = False, 0  # in mid-transfer
        self.port = port or free_port()
        self.answer = lambda dataset: 0
        self.offered = []  # the bytes of every attempt
        self.last_arrival = None
        self._stored = queue.Queue()
        self._ae = AE("PACS")
        self._ae.maximum_pdu_size = 0
        self._ae.add_supported_context(Verification)
        for sop_class in sop_classes or RESULT_CLASSES:
            self._ae.add_supported_context(sop_class)

    def __enter__(self):
        started = self._ae.start_server(
            ("127.0.0.1", self.port), block=False, evt_handlers=self._handlers
        )
        without_delay(started)
        return self

    def __exit__(self, *_):
        self._ae.shutdown()

    def take(self, count):
        return [self._stored.get(timeout=60) for _ in range(count)]

    def _cut(self, event):
        if self.cuts_off and event.data[0] == 4:
            self.cut_off += 1
            event.assoc.dul.socket.socket.shutdown(socket.SHUT_RDWR)

    def _store(self, event):
        self.last_arrival = time.time()
        dataset = dcmread(BytesIO(data := event.encoded_dataset()))
        status = self.answer(dataset)
        if not self._keep:
            self.offered.append(data)
        elif status in (0, ABORT):  # stored, whether or not the node hears of it
            self._keep(dataset, data)
        if status == ABORT:
            event.assoc.abort()
        elif not self._keep and (status == 0 or status >> 12 == 0xB):
            self._stored.put(dataset)
        return status


@contextmanager
def server(port, *command):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **quiet, process_group=0) as process:
        try:
            eventually(lambda: is_listening(port))
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def storescp(folder):
    """Yields the port."""
    port = free_port()
    folder.mkdir()
    with server(port, program("storescp"), "--max-pdu", 131072, "-od", folder, port):
        yield port


class Orthanc:
    def __init__(self):
        self.port, self.http_port = free_port(), free_port()

    @property
    def dicomweb(self):
        if not DICOMWEB.exists():
            missing("Orthanc's DICOMweb plug-in is not installed")
        return f"http://127.0.0.1:{self.http_port}/dicom-web"

    def request(self, path, body=None):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{self.http_port}{path}", body) as answer:
            return answer.read()

    def store(self, dataset):
        dataset.save_as(file := BytesIO())
        return self.json("/instances", file.getvalue())

    @property
    def count(self):
        return self.json("/statistics")["CountInstances"]

    def json(self, path, body=None):
        return json.loads(self.request(path, body))

    def instances(self, study):
        found = self.json(f"/studies/{study}/instances")
        return [dcmread(BytesIO(self.request(f"/instances/{each['ID']}/file"))) for each in found]


@contextmanager
def orthanc(folder, node_port=None, route=True, **more):
    """With `node_port` it knows the node, and may `route` all to it, its own results included."""
    pacs = Orthanc()
    folder.mkdir()
    settings = {
        "StorageDirectory": str(folder),
        "IndexDirectory": str(folder),
        "DicomAet": "PACS",
        "DicomPort": pacs.port,
        "HttpPort": pacs.http_port,
        "RemoteAccessAllowed": False,
        "Plugins": [str(plugin) for plugin in [DICOMWEB] if plugin.exists()],
        **more,
    }
    if node_port:
        settings["DicomModalities"] = {"node": ["CHEST_AI", "127.0.0.1", node_port]}
    if node_port and route:
        (folder / "route.lua").write_text(
            "function OnStoredInstance(id, tags, metadata) SendToModality(id, 'node') end"
        )
        settings["LuaScripts"] = [str(folder / "route.lua")]
    (folder / "orthanc.json").write_text(json.dumps(settings))
    with server(pacs.http_port, program("Orthanc"), folder / "orthanc.json"):
        yield pacs


def recorded(dataset):
    """Every byte that pynetdicom sends to store a dataset at CHEST_AI."""
    sent, listener, ae = [], AE("CHEST_AI"), AE("PACS")
    syntax = dataset.file_meta.TransferSyntaxUID
    listener.add_supported_context(dataset.SOPClassUID, syntax)
    handlers = [(evt.EVT_C_STORE, lambda _: 0), (evt.EVT_DATA_RECV, lambda x: sent.append(x.data))]
    started = listener.start_server(("127.0.0.1", 0), block=False, evt_handlers=handlers)
    ae.add_requested_context(dataset.SOPClassUID, syntax)
    association = ae.associate(*started.server_address, ae_title="CHEST_AI")
    association.send_c_store(dataset)
    association.release()
    listener.shutdown()
    return b"".join(sent)
