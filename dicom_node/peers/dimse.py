"""Outbound associations: echo, store, storage commitment, find and move."""

import itertools
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from pydicom import Dataset, dcmread
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom import build_context
from pynetdicom.pdu import A_ASSOCIATE_AC, A_ASSOCIATE_RJ, A_ASSOCIATE_RQ
from pynetdicom.status import STORAGE_SERVICE_CLASS_STATUS, code_to_category

from dicom_node.config import Destination
from dicom_node.peers.link import Refused, Unanswered, Unreachable
from dicom_node.wire import commitment
from dicom_node.wire.association import Association, Context, Message
from dicom_node.wire.commands import RESPONSE, Command, Request
from dicom_node.wire.negotiation import VERIFICATION, introduction, tls
from dicom_node.wire.part10 import FileMeta
from dicom_node.wire.transport import Broken, Pdu, Transport, cause_of

FIND, MOVE = "1.2.840.10008.5.1.4.1.2.2.1", "1.2.840.10008.5.1.4.1.2.2.2"  # of the Study Root
_PLAIN = ExplicitVRLittleEndian, ImplicitVRLittleEndian
_CONNECT_SECONDS, _ANSWER_SECONDS, _MOVE_SECONDS, _RELEASE_SECONDS = 10, 60, 900, 2

Proposal = tuple[str, str]  # a SOP class and a transfer syntax


def plainly(*sop_classes: str) -> list[Proposal]:
    """A context for each syntax, so that the choice is ours and nothing need be transcoded."""
    return list(itertools.product(sop_classes, _PLAIN))


def proposals_for(meta: FileMeta) -> list[Proposal]:
    is_plain = meta.syntax in _PLAIN
    return plainly(meta.sop_class_uid) if is_plain else [(meta.sop_class_uid, meta.syntax)]


class DimseLink:
    def __init__(self, association: Association, settle: commitment.Settle) -> None:
        self._association, self._settle = association, settle
        self._message_ids, self.broken = itertools.cycle(range(1, 0xFFFF)), False

    def is_open(self) -> bool:
        """Also takes what the peer has sent unasked."""
        with suppress(Unanswered), self._talking():
            while not self.broken and self._association.transport.has_input():
                self._take_unasked(self._association.receive())
        return not self.broken

    def accepts(self, sop_class: str) -> bool:
        return any(each.sop_class == sop_class for each in self._association.contexts.values())

    def echo(self) -> None:
        self._ask(self._context(VERIFICATION), Request.C_ECHO, {})

    def store(self, path: Path) -> str | None:
        with path.open("rb") as file:
            meta = FileMeta.read(file)
            context = self._context(meta.sop_class_uid, meta.syntax)
            data = file if context.syntax == meta.syntax else context.encode(dcmread(path))
            command = {"AffectedSOPInstanceUID": meta.sop_instance_uid, "Priority": 0}
            return self._ask(context, Request.C_STORE, command, data)

    def ask_to_commit(self, transaction_uid: str, objects: Iterable[tuple[str, str]]) -> None:
        context = self._context(commitment.COMMITMENT)
        command = {"RequestedSOPInstanceUID": commitment.INSTANCE, "ActionTypeID": 1}
        request = context.encode(commitment.request_for(transaction_uid, objects))
        self._ask(context, Request.N_ACTION, command, request)

    def find(self, query: Dataset) -> list[Dataset]:
        context, matches = self._context(FIND), list[Dataset]()
        self._ask(context, Request.C_FIND, {"Priority": 2}, context.encode(query), matches)
        return matches

    def move(self, query: Dataset, ae_title: str) -> str | None:
        context, command = self._context(MOVE), {"Priority": 2, "MoveDestination": ae_title}
        self._association.transport.socket.settimeout(_MOVE_SECONDS)
        return self._ask(context, Request.C_MOVE, command, context.encode(query), [])

    def release(self) -> None:
        transport = self._association.transport
        transport.socket.settimeout(_RELEASE_SECONDS)
        transport.signal(Pdu.RELEASE if self.is_open() else Pdu.ABORT)
        with suppress(Broken):
            while not self.broken and transport.unit()[0] == Pdu.DATA:
                pass

    def _context(self, sop_class: str, syntax: UID = ExplicitVRLittleEndian) -> Context:
        accepted = {x.syntax: x for x in self._association.contexts.values() if x[1] == sop_class}
        for each in (syntax, *(_PLAIN if syntax in _PLAIN else ())):
            if each in accepted:
                return accepted[each]
        how = "" if syntax in _PLAIN else f" in {syntax.name}"
        raise Refused(f"the destination does not accept {UID(sop_class).name}{how}")

    def _ask(
        self,
        context: Context,
        request: Request,
        command: Command,
        data: BinaryIO | None = None,
        matches: list[Dataset] | None = None,
    ) -> str | None:
        """Returns the warning, if the final answer is one."""
        role = "Requested" if request == Request.N_ACTION else "Affected"
        number = next(self._message_ids)
        command |= {f"{role}SOPClassUID": context.sop_class}
        with self._talking():
            head = {"CommandField": request, "MessageID": number}
            self._association.send(context, command | head, data)
            while True:
                message = self._association.receive()
                if message.command["CommandField"] != request | RESPONSE:
                    self._take_unasked(message)
                    continue
                status = message.command.get("Status", 0xFFFF)
                if code_to_category(status) != "Pending" or matches is None:
                    message.skip_data()
                    return _warning_in(status)
                matches.append(message.dataset())

    def _take_unasked(self, message: Message) -> None:
        if message.command["CommandField"] != Request.N_EVENT_REPORT:
            raise Broken("the peer sent an unexpected message")
        commitment.take_report(self._association, message, self._settle)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except (Broken, OSError) as error:
            self.broken = True
            raise Unanswered(f"the destination did not answer: {error}") from error


def _warning_in(status: int) -> str | None:
    """The peer's own comment is not repeated: it may name the patient."""
    category = code_to_category(status)
    if category == "Success":
        return None
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, (category, category))[1]
    answer = f"the destination answered 0x{status:04X} ({meaning})"
    if category != "Warning":
        raise Refused(answer)
    return answer


@contextmanager
def associate(
    calling_ae_title: str,
    peer: Destination,
    proposals: Iterable[Proposal],
    settle: commitment.Settle = commitment.ignore,
) -> Iterator[DimseLink]:
    where, proposed = f"{peer.ae_title} at {peer.host}:{peer.port}", tuple(dict.fromkeys(proposals))
    with ExitStack() as stack:
        try:
            transport = Transport(stack.enter_context(_connect(peer)))
            transport.write(_request(calling_ae_title, peer.ae_title, proposed))
            contexts, their_maximum = _accepted(transport.unit(), proposed)
        except OSError as error:
            raise Unreachable(f"{where} cannot be reached: {cause_of(error)}") from error
        except Broken as error:
            raise Unreachable(f"{where} does not associate: {error}") from error
        transport.socket.settimeout(_ANSWER_SECONDS)
        link = DimseLink(Association(transport, contexts, their_maximum), settle)
        stack.callback(link.release)
        yield link


def _connect(peer: Destination) -> socket.socket:
    context = peer.ca_file and tls(peer.ca_file, peer.certificate, peer.key, server=False)
    connection = socket.create_connection((peer.host, peer.port), _CONNECT_SECONDS)
    return context.wrap_socket(connection, server_hostname=peer.host) if context else connection


@lru_cache(32)
def _request(calling: str, called: str, proposed: tuple[Proposal, ...]) -> bytes:
    request = introduction(calling, called)
    for number, proposal in enumerate(proposed):
        context = build_context(*proposal)
        context.context_id = 2 * number + 1
        request.presentation_context_definition_list.append(context)
    return A_ASSOCIATE_RQ(request).encode()


@lru_cache(32)
def _accepted(unit: bytes, proposed: tuple[Proposal, ...]) -> tuple[list[Context], int]:
    try:
        if unit[0] == Pdu.REJECT:
            rejection = A_ASSOCIATE_RJ()
            rejection.decode(unit)
            raise Broken(f"it rejected us: {rejection.reason_str}")
        if unit[0] != Pdu.ACCEPT:
            raise Broken("it broke off")
        acceptance = A_ASSOCIATE_AC()
        acceptance.decode(unit)
        answer = acceptance.to_primitive()
        results = answer.presentation_context_definition_results_list
        accepted = {each.context_id: each.transfer_syntax for each in results if each.result == 0}
        offered = (Context(2 * n + 1, name, UID(x)) for n, (name, x) in enumerate(proposed))
        contexts = [each for each in offered if accepted.get(each.id) == [each.syntax]]
        return contexts, answer.maximum_length_received or 0
    except Broken:
        raise
    except Exception as error:  # pynetdicom raises many kinds
        raise Broken("its answer is malformed") from error
