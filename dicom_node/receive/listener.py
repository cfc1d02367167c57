"""The C-ECHO and C-STORE listener. It stores bytes as they come and decodes nothing."""

import logging
import socket
from collections import defaultdict

from pydicom import uid
from pynetdicom import AE, build_context, evt, register_uid
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.dsutils import encode_file_meta
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]

from dicom_node.config import Listener
from dicom_node.ledger.arrivals import Arrival
from dicom_node.receive.intake import Intake
from dicom_node.sop_classes import not_analysed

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

    def __init__(self, settings: Listener, intake: Intake) -> None:
        self._intake = intake
        self._ae = ae = AE(settings.ae_title)
        ae.require_called_aet = True
        ae.require_calling_aet = list(settings.allowed_callers)
        ae.maximum_associations = settings.max_associations
        ae.maximum_pdu_size = _MAXIMUM_PDU
        ae.add_supported_context(Verification)
        server = ae.start_server(
            (settings.host, settings.port),
            block=False,
            evt_handlers=[
                (evt.EVT_C_STORE, self._store),
                (evt.EVT_REQUESTED, _support_storage),
                (evt.EVT_ACCEPTED, _learn_private_classes),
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
        request = event.request
        assert isinstance(request, C_STORE) and request.DataSet
        sop_class, sop_instance = request.AffectedSOPClassUID, request.AffectedSOPInstanceUID
        arrival = Arrival(str(sop_class), str(sop_instance), event.assoc.requestor.ae_title)
        head = b"\0" * 128 + b"DICM" + encode_file_meta(event.file_meta)
        stored = self._intake.accept(
            arrival, (head, request.DataSet.getbuffer()), lambda: event.dataset
        )
        return SUCCESS if stored else OUT_OF_RESOURCES


def _support_storage(event: evt.Event) -> None:
    """What is analysed, in the syntaxes that can be decoded. What is dropped, in any at all."""
    offered: dict[uid.UID, list[str]] = defaultdict(list)
    for context in event.assoc.requestor.requested_contexts:
        offered[uid.UID(context.abstract_syntax or "")] += context.transfer_syntax
    event.assoc.acceptor.supported_contexts = [
        build_context(name, syntaxes if not_analysed(name) else list(TRANSFER_SYNTAXES))
        for name, syntaxes in offered.items()
        if name == Verification or _is_storage(name)
    ]


def _is_storage(sop_class: uid.UID) -> bool:
    service = uid_to_service_class(sop_class)
    is_unknown = service is ServiceClass and sop_class.is_valid
    return is_unknown or issubclass(service, StorageServiceClass)


def _learn_private_classes(event: evt.Event) -> None:
    for context in event.assoc.accepted_contexts:
        name = str(context.abstract_syntax)
        if uid_to_service_class(name) is ServiceClass:
            register_uid(name, f"Private_{name.replace('.', '_')}", StorageServiceClass)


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
