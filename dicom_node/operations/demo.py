"""A real radiograph through a real node on loopback, with a stand-in for the PACS."""

import importlib.resources
import queue
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pynetdicom import AE, AllStoragePresentationContexts, evt

from dicom_node.config import DEFAULT_OUTPUTS, Config, Destination, Listener
from dicom_node.findings import Findings
from dicom_node.imaging.files import read_dicom
from dicom_node.operations.node import StartError, running_node
from dicom_node.peers.dimse import associate, plainly
from dicom_node.pipeline.run import Pipeline

_LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class Demonstration:
    findings: Findings
    saved: tuple[Path, ...]
    seconds: float  # from the start of sending to the last result stored


def sample_radiograph() -> Path:
    """RG1 of the NEMA WG-04 samples. Not through pydicom's own look-up, which would download it."""
    try:
        return Path(str(importlib.resources.files("data_store") / "data" / "RG1_UNCR.dcm"))
    except ModuleNotFoundError as error:
        raise StartError("the demo's radiograph is missing: pip install pydicom-data") from error


def run_demo(base: Config, out: Path) -> Demonstration:
    """Only the inference settings and thresholds of `base` are used."""
    dataset = read_dicom(sample_radiograph())
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, _pacs(out) as (pacs, arrivals):
        listener = Listener(port=0)
        local = {"data_dir": folder, "workers": 1, "listener": listener, "destinations": [pacs]}
        borrowed = {"inference": base.inference, "cardiothoracic": base.cardiothoracic}
        with running_node(Config.model_validate(local | borrowed)) as port:
            node = Destination(name="node", ae_title=listener.ae_title, host=_LOOPBACK, port=port)
            started = time.monotonic()
            with associate(pacs.ae_title, node, plainly(dataset.SOPClassUID)) as link:
                link.store(sample_radiograph())
            try:
                results = [arrivals.get(timeout=_PATIENCE_SECONDS) for _ in DEFAULT_OUTPUTS]
            except queue.Empty as error:
                raise StartError("the node sent no results: see its log above") from error
            seconds = time.monotonic() - started

    # The node sends no picture, so the overlay comes from the same pipeline run offline.
    with closing(Pipeline(base)) as pipeline:
        examination = pipeline.examine(dataset)
    for name, data in examination.pictures().items():
        results.append(out / f"RG1.{name}.png")
        results[-1].write_bytes(data)
    return Demonstration(examination.findings, tuple(results), seconds)


@contextmanager
def _pacs(out: Path) -> Iterator[tuple[Destination, queue.Queue[Path]]]:
    def save(event: evt.Event) -> int:
        path = out / f"RG1.{event.dataset.Modality.lower()}.dcm"
        path.write_bytes(event.encoded_dataset())
        arrivals.put(path)
        return 0

    arrivals = queue.Queue[Path]()
    ae = AE("DEMO_PACS")
    ae.maximum_pdu_size = 0
    ae.supported_contexts = AllStoragePresentationContexts
    server = ae.start_server((_LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, save)])
    assert server
    try:
        port = server.server_address[1]
        yield Destination(name="pacs", ae_title=ae.ae_title, host=_LOOPBACK, port=port), arrivals
    finally:
        ae.shutdown()
