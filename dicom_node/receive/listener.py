"""The C-ECHO and C-STORE listener. It stores bytes as they come and decodes nothing."""

import hashlib
import logging
import socket
import uuid
from collections.abc import Callable

from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, evt
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from dicom_node.config import Listener
from dicom_node.findings import CT_CLASSES
from dicom_node.ledger.jobs import Arrival, Jobs

SUCCESS, OUT_OF_RESOURCES = 0x0000, 0xA700

# Where a sender offers several, this order decides: nothing is made lossy for our sake.
TRANSFER_SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.RLELossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.JPEG2000Lossless,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGLSNearLossless,
    uid.HTJ2K,
    uid.JPEG2000,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
)
_MAXIMUM_PDU = 1 << 20  # each PDU costs the same time in Python, whatever its size

_log = logging.getLogger(__name__)


class Receiver:
    """Listens from construction, which raises `OSError` if the port cannot be had, until `stop`."""

    def __init__(self, settings: Listener, jobs: Jobs, on_stored: Callable[[], None]) -> None:
        self._jobs, self._on_stored = jobs, on_stored
        self._ae = ae = AE(settings.ae_title)
        ae.require_called_aet = True
        ae.require_calling_aet = list(settings.allowed_callers)
        ae.maximum_associations = settings.max_associations
        ae.maximum_pdu_size = _MAXIMUM_PDU
        ae.add_supported_context(Verification)
        # A PACS that forwards whole studies would retry for ever whatever we refused.
        for context in AllStoragePresentationContexts:
            ae.add_supported_context(str(context.abstract_syntax), list(TRANSFER_SYNTAXES))
        server = ae.start_server(
            (settings.host, settings.port),
            block=False,
            evt_handlers=[
                (evt.EVT_C_STORE, self._store),
                (evt.EVT_ACCEPTED, _log_refused_contexts),
                (evt.EVT_REJECTED, _log_rejection),
            ],
        )
        assert server and server.socket
        # Connections inherit this.
        server.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.socket.listen(socket.SOMAXCONN)
        self.port: int = server.server_address[1]

    def stop(self) -> None:
        self._ae.shutdown()

    def _store(self, event: evt.Event) -> int:
        request, caller = event.request, event.assoc.requestor.ae_title
        assert isinstance(request, C_STORE) and request.DataSet
        try:
            head = b"\0" * 128 + b"DICM" + encode_file_meta(event.file_meta)
            parts = head, request.DataSet.getbuffer()
            sop_class = str(request.AffectedSOPClassUID)
            study = _ct_study(event) if sop_class in CT_CLASSES else None
            arrival = Arrival(sop_class, str(request.AffectedSOPInstanceUID), caller, study)
            job = self._jobs.receive(parts, arrival)
        except Exception:  # whatever it was, the sender must keep the object
            _log.exception("an object from %r could not be stored", caller)
            return OUT_OF_RESOURCES
        self._on_stored()
        _log.log(logging.DEBUG if study else logging.INFO, "job %d received from %r", job, caller)
        return SUCCESS


def _ct_study(event: evt.Event) -> str:
    """What a patient's CT study is known by in the ledger, which holds no names."""
    try:
        identity = [
            event.dataset.get(key) for key in ("PatientID", "PatientName", "StudyInstanceUID")
        ]
    except Exception:  # a worker will say what is wrong with it
        identity = [uuid.uuid4()]
    return hashlib.sha256(repr(identity).encode(errors="replace")).hexdigest()


def _log_refused_contexts(event: evt.Event) -> None:
    accepted = {context.abstract_syntax for context in event.assoc.accepted_contexts}
    refused = {context.abstract_syntax for context in event.assoc.rejected_contexts} - accepted
    if names := sorted(sop_class.name for sop_class in refused if sop_class):
        _log.info("not accepted from %r: %r", event.assoc.requestor.ae_title, names)


def _log_rejection(event: evt.Event) -> None:
    request, answer = event.assoc.requestor.primitive, event.assoc.acceptor.primitive
    assert request and answer
    _log.warning(
        "rejected %r at %s, calling %r: %s",
        request.calling_ae_title,
        event.assoc.requestor.address,
        request.called_ae_title,
        answer.reason_str,
    )
