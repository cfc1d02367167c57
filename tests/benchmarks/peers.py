"""The sender and the PACS that the node and the baseline are both timed between."""

import subprocess
import sys
import time
from contextlib import contextmanager

from dicom_node.config import Destination
from dicom_node.operations.sending import send_files
from tests.support.node import AE_TITLE
from tests.support.peers import server
from tests.support.programs import eventually, free_port, is_listening, program


def send(port, files):
    peer = Destination(name="peer", ae_title=AE_TITLE, host="127.0.0.1", port=port)
    assert all(each.stored for each in send_files(files, peer, "PACS"))


class Archive:
    """DCMTK's storescp, which says when it has the whole of an object."""

    def __init__(self, folder):
        folder.mkdir()
        self.port = free_port()
        options = "-v", "--fork", "--max-pdu", "131072", "-od", folder, str(self.port)
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._process = subprocess.Popen([program("storescp"), *options], **streams)
        eventually(lambda: is_listening(self.port))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def take(self, count):
        """Returns the time at which the last of them came."""
        while count:
            count -= b"storing DICOM file" in self._process.stdout.readline()
        return time.perf_counter()


BASELINE = sys.executable, "-m", "tests.benchmarks.baseline"


@contextmanager
def baseline(archive, *options):
    """Yields its port."""
    port = free_port()
    with server(port, *BASELINE, "serve", "--port", port, "--pacs", archive.port, *options):
        yield port
