"""The DIMSE listener, with a thread for each connection. Objects stream to disk undecoded."""

import socket
import ssl
import threading
from contextlib import suppress
from dataclasses import replace

from dicom_node import events
from dicom_node.config import Listener
from dicom_node.ledger.arrivals import Caller
from dicom_node.ledger.tables import Lane
from dicom_node.receive.admission import BUSY, is_allowed, read_proposal
from dicom_node.receive.intake import Intake
from dicom_node.wire.association import Association, Message, Released
from dicom_node.wire.commands import SUCCESS, Request
from dicom_node.wire.commitment import Settle, take_report
from dicom_node.wire.negotiation import tls
from dicom_node.wire.part10 import FileMeta
from dicom_node.wire.transport import Broken, Pdu, Transport, listening_socket

_ASSOCIATE_SECONDS, _IDLE_SECONDS = 10, 60
_MOST_UNASSOCIATED = 256
_UNRECOGNISED_OPERATION = 0x0211


class Receiver:
    """Listens from construction, which raises `OSError` if it cannot, until `stop`."""

    def __init__(self, settings: Listener, intake: Intake, settle: Settle) -> None:
        self._settings, self._intake, self._settle = settings, intake, settle
        self._tls = settings.ca_file and tls(
            settings.ca_file, settings.certificate, settings.key, server=True
        )
        self._slots = threading.BoundedSemaphore(settings.max_associations)
        # Connections in the order that they came, each with whether it has associated.
        self._open: dict[socket.socket, bool] = {}
        self._stopping = threading.Event()
        self._socket = listening_socket(settings.host, settings.port)
        self.port: int = self._socket.getsockname()[1]
        self._thread = threading.Thread(target=self._listen, name="listener", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        _hang_up(self._socket)
        self._thread.join()
        self._socket.close()
        for connection in self._open.copy():
            _hang_up(connection)

    def _listen(self) -> None:
        while not self._stopping.is_set():
            try:
                connection, (host, *_) = self._socket.accept()
                self._admit(connection, host)
            except (OSError, RuntimeError):  # stopped, or out of descriptors or threads for now
                self._stopping.wait(0.05)

    def _admit(self, connection: socket.socket, host: str) -> None:
        if not is_allowed(host, self._settings):
            events.warning("rejected", caller=host, reason="not in listener.allowed_addresses")
            connection.close()
            return
        # Port probes and idle connections make way, so that they can never keep a PACS out.
        silent = [each for each, associated in self._open.copy().items() if not associated]
        for each in silent[:-_MOST_UNASSOCIATED]:
            _hang_up(each)
        connection.settimeout(_ASSOCIATE_SECONDS)
        if self._tls:
            connection = self._tls.wrap_socket(connection, True, do_handshake_on_connect=False)
        self._open[connection] = False
        threading.Thread(target=self._serve, args=(connection, host), daemon=True).start()

    def _serve(self, connection: socket.socket, host: str) -> None:
        try:
            if isinstance(connection, ssl.SSLSocket):
                connection.do_handshake()
            self._associate(Transport(connection), host)
        except ssl.SSLError as error:
            if not isinstance(error, ssl.SSLEOFError):
                events.warning("rejected", caller=host, reason=f"TLS failed: {error.reason}")
        except (Broken, OSError):
            pass  # a port probe
        finally:
            del self._open[connection]
            connection.close()

    def _associate(self, transport: Transport, host: str) -> None:
        proposal = read_proposal(transport.unit())
        caller, rejection = Caller(proposal.calling, host), proposal.rejection(self._settings)
        if rejection or not self._slots.acquire(blocking=False):
            rejection = rejection or BUSY
            transport.write(rejection.encode())
            about = {"caller": str(caller), "called": proposal.called}
            events.warning("rejected", **about, reason=rejection.reason)
            return
        try:
            self._open[transport.socket] = True
            transport.socket.settimeout(_IDLE_SECONDS)
            transport.write(proposal.acceptance)
            if proposal.refused:
                events.info("not accepted", caller=str(caller), sop_classes=proposal.refused)
            association = Association(transport, proposal.accepted, proposal.their_maximum)
            while True:
                self._answer(association, association.receive(), caller)
        except Released:
            pass
        except Broken as reason:
            transport.signal(Pdu.ABORT)
            events.warning("association broken", caller=str(caller), reason=str(reason))
        finally:
            self._slots.release()

    def _answer(self, association: Association, message: Message, caller: Caller) -> None:
        command = message.command
        match command["CommandField"]:
            case Request.C_STORE:
                if command.get("MoveOriginatorApplicationEntityTitle") == self._settings.ae_title:
                    caller = replace(caller, lane=Lane.PULLED)
                _, sop_class, syntax = message.context
                meta = FileMeta(sop_class, command.get("AffectedSOPInstanceUID", ""), syntax)
                status, reason, _ = self._intake.accept(caller, meta, message.data)
                association.answer(message, status, reason if status else "")
            case Request.N_EVENT_REPORT:
                take_report(association, message, self._settle)
            case request:
                is_echo = request == Request.C_ECHO
                association.answer(message, SUCCESS if is_echo else _UNRECOGNISED_OPERATION)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(connection, socket.SHUT_RDWR)  # TLS's own would unwrap it
