"""Protocol data units on a socket (PS3.8)."""

import select
import socket
import ssl
import struct
from contextlib import suppress
from enum import IntEnum

MAXIMUM_PDU = 1 << 20  # each costs the same time in Python, whatever its size
_HEAD = struct.Struct(">BxI")


class Pdu(IntEnum):
    REQUEST = 1
    ACCEPT = 2
    REJECT = 3
    DATA = 4
    RELEASE = 5
    RELEASED = 6
    ABORT = 7


class Broken(Exception):
    """The association is over: aborted, silent for too long, or not DICOM."""


class Transport:
    def __init__(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = connection

    def head(self) -> tuple[int, int]:
        """The next unit's kind and length."""
        return _HEAD.unpack(self.read(_HEAD.size))

    def unit(self) -> bytes:
        """A whole one that is not data. Its first byte is its kind."""
        kind, length = self.head()
        if length > MAXIMUM_PDU or not Pdu.REQUEST <= kind <= Pdu.ABORT:
            raise Broken("the peer does not speak DICOM, or only one side uses TLS")
        return _HEAD.pack(kind, length) + self.read(length)

    def read(self, count: int) -> bytes:
        buffer = bytearray(count)
        self.read_into(memoryview(buffer))
        return bytes(buffer)

    def read_into(self, buffer: memoryview) -> None:
        try:
            while buffer:
                if not (count := self.socket.recv_into(buffer)):
                    raise Broken("the peer hung up")
                buffer = buffer[count:]
        except OSError as error:
            raise Broken(cause_of(error)) from error

    def write(self, data: bytes) -> None:
        try:
            self.socket.sendall(data)
            # A peer that has left Nagle's algorithm on would wait 40 ms for our delayed ACK.
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except OSError as error:
            raise Broken(cause_of(error)) from error

    def signal(self, kind: Pdu) -> None:
        with suppress(Broken):
            self.write(_HEAD.pack(kind, 4) + bytes(4))

    def has_input(self) -> bool:
        poll = select.poll()
        poll.register(self.socket, select.POLLIN)
        decrypted = isinstance(self.socket, ssl.SSLSocket) and self.socket.pending()
        return bool(decrypted or poll.poll(0))


def cause_of(error: OSError) -> str:
    return "no answer in time" if isinstance(error, TimeoutError) else error.strerror or str(error)


def listening_socket(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
