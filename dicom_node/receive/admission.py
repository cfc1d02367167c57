"""The answer to a request for an association: who may come in, and with what."""

import ipaddress
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

from pydicom import uid
from pynetdicom import build_context
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RQ
from pynetdicom.pdu_primitives import A_ASSOCIATE, SCP_SCU_RoleSelectionNegotiation
from pynetdicom.presentation import PresentationContext, negotiate_as_acceptor
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import uid_to_service_class

from dicom_node.config import Listener
from dicom_node.sop_classes import not_analysed
from dicom_node.wire.association import Context
from dicom_node.wire.commitment import COMMITMENT
from dicom_node.wire.negotiation import VERIFICATION, introduction
from dicom_node.wire.transport import Broken, Pdu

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


@dataclass(frozen=True)
class Rejection:
    reason: str
    codes: tuple[int, int, int]  # result, source and diagnostic: PS3.8, table 9-21

    def encode(self) -> bytes:
        return bytes([Pdu.REJECT, 0, 0, 0, 0, 4, 0, *self.codes])


BUSY = Rejection("listener.max_associations are open already", (2, 3, 2))
_WRONG_CALLED = Rejection("it did not call listener.ae_title", (1, 1, 7))
_WRONG_CALLING = Rejection("its title is not in listener.allowed_callers", (1, 1, 3))


@dataclass(frozen=True)
class Proposal:
    calling: str
    called: str
    their_maximum: int
    accepted: list[Context]
    refused: list[str]  # SOP classes, by name
    acceptance: bytes

    def rejection(self, settings: Listener) -> Rejection | None:
        if self.called != settings.ae_title:
            return _WRONG_CALLED
        if settings.allowed_callers and self.calling not in settings.allowed_callers:
            return _WRONG_CALLING
        return None


def is_allowed(host: str, settings: Listener) -> bool:
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return not settings.allowed_addresses or any(address in x for x in settings.allowed_addresses)


@lru_cache(32)  # a sender asks in the same words each time, and negotiation can take 50 ms
def read_proposal(unit: bytes) -> Proposal:
    try:
        if unit[0] != Pdu.REQUEST:
            raise ValueError
        request = A_ASSOCIATE_RQ()
        request.decode(unit)
        return _negotiated(request.to_primitive())
    except Exception as error:  # pynetdicom raises many kinds
        raise Broken("the request for an association is malformed") from error


def _negotiated(request: A_ASSOCIATE) -> Proposal:
    requested = request.presentation_context_definition_list
    roles = {
        item.sop_class_uid: (item.scu_role, item.scp_role)
        for item in request.user_information
        if isinstance(item, SCP_SCU_RoleSelectionNegotiation) and item.sop_class_uid
    }
    results, agreed_roles = negotiate_as_acceptor(requested, _supported(requested), roles)
    answer = introduction(request.calling_ae_title, request.called_ae_title)
    answer.presentation_context_definition_results_list = results
    answer.user_information.extend(agreed_roles)
    accepted = [
        Context(each.context_id or 0, str(each.abstract_syntax), each.transfer_syntax[0])
        for each in results
        if each.result == 0
    ]
    refused = {str(x.abstract_syntax) for x in results} - {x.sop_class for x in accepted}
    return Proposal(
        request.calling_ae_title.strip(),
        request.called_ae_title.strip(),
        request.maximum_length_received or 0,
        accepted,
        sorted(uid.UID(name).name for name in refused),
        A_ASSOCIATE_AC(answer).encode(),
    )


def _supported(requested: list[PresentationContext]) -> list[PresentationContext]:
    """What is analysed, in the syntaxes that can be decoded. What is dropped, in any at all."""
    offered: dict[uid.UID, list[str]] = defaultdict(list)
    for context in requested:
        offered[uid.UID(context.abstract_syntax or "")] += context.transfer_syntax
    reports = build_context(COMMITMENT, list(TRANSFER_SYNTAXES[:2]))
    reports.scu_role = reports.scp_role = True  # a PACS that brings one asks to be the SCP
    return [reports] + [
        build_context(name, syntaxes if not_analysed(name) else list(TRANSFER_SYNTAXES))
        for name, syntaxes in offered.items()
        if name == VERIFICATION or _is_storage(name)
    ]


def _is_storage(sop_class: uid.UID) -> bool:
    service = uid_to_service_class(sop_class)
    is_unknown = service is ServiceClass and sop_class.is_valid
    return is_unknown or issubclass(service, StorageServiceClass)
