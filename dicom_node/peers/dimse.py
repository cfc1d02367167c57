"""Outbound C-STORE."""

import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import AE, Association, evt
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from dicom_node.config import Destination
from dicom_node.peers.link import NotStored, Unreachable

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class DimseLink:
    association: Association

    @property
    def is_open(self) -> bool:
        return self.association.is_established

    def store(self, dataset: Dataset) -> str | None:
        association, sop_class = self.association, dataset.SOPClassUID
        if any(context.abstract_syntax == sop_class for context in association.rejected_contexts):
            raise NotStored(f"the destination does not accept {sop_class.name}")
        try:
            status = association.send_c_store(dataset).get("Status")
        except RuntimeError as error:
            raise NotStored("the destination closed the association") from error
        if status is None:
            raise NotStored("the destination broke off, or did not answer in time")
        category = code_to_category(status)
        if category == "Success":
            return None
        meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, (category, category))[1]
        answer = f"the destination answered 0x{status:04X} ({meaning})"
        if category != "Warning":
            raise NotStored(answer)
        return answer


@contextmanager
def associate(
    calling_ae_title: str, peer: Destination, sop_classes: Iterable[str]
) -> Iterator[DimseLink]:
    ae = AE(calling_ae_title)
    ae.connection_timeout, ae.dimse_timeout = _CONNECT_SECONDS, _ANSWER_SECONDS
    for sop_class in set(sop_classes):
        ae.add_requested_context(sop_class, [ExplicitVRLittleEndian, ImplicitVRLittleEndian])
    where = f"{peer.ae_title} at {peer.host}:{peer.port}"
    try:
        association = ae.associate(
            peer.host,
            peer.port,
            ae_title=peer.ae_title,
            evt_handlers=[(evt.EVT_CONN_OPEN, _send_without_delay)],
        )
    except OSError as error:
        raise Unreachable(f"{where} cannot be reached: {error.strerror}") from error
    if association.is_rejected:
        assert association.acceptor.primitive
        raise Unreachable(f"{where} rejected us: {association.acceptor.primitive.reason_str}")
    if not association.is_established and not association.rejected_contexts:
        raise Unreachable(f"{where} does not answer")
    try:
        yield DimseLink(association)
    finally:
        association.release()


def _send_without_delay(event: evt.Event) -> None:
    transport = event.assoc.dul.socket
    assert transport and transport.socket
    transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
