"""DIMSE messages on an association that has been negotiated."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import BinaryIO, NamedTuple

from pydicom import Dataset
from pydicom.uid import UID
from pynetdicom import dsutils

from dicom_node.wire import commands
from dicom_node.wire.commands import NO_DATA_SET, Command
from dicom_node.wire.transport import MAXIMUM_PDU, Broken, Pdu, Transport

_FRAGMENT = struct.Struct(">IBB")
_UNIT_OF_ONE_FRAGMENT = struct.Struct(">BxIIBB")
_IS_COMMAND, _IS_LAST = 1, 2
_LONGEST_IN_MEMORY = 8 << 20


class Released(Broken):
    """The peer ended the association in good order."""


class Context(NamedTuple):
    id: int
    sop_class: str
    syntax: UID

    def encode(self, dataset: Dataset) -> BinaryIO:
        data = dsutils.encode(dataset, self.syntax.is_implicit_VR, self.syntax.is_little_endian)
        if data is None:
            raise ValueError(f"it cannot be written in {self.syntax.name}")
        return BytesIO(data)


@dataclass(frozen=True)
class Message:
    context: Context
    command: Command
    data: Iterator[memoryview]  # each piece is good until the next is asked for

    def dataset(self) -> Dataset:
        data, syntax = BytesIO(_joined(self.data)), self.context.syntax
        return dsutils.decode(data, syntax.is_implicit_VR, syntax.is_little_endian)

    def skip_data(self) -> None:
        for _ in self.data:
            pass


class Association:
    """Whatever goes wrong on the wire raises `Broken`."""

    def __init__(self, transport: Transport, contexts: list[Context], their_maximum: int) -> None:
        self.transport, self.contexts = transport, {each.id: each for each in contexts}
        self._piece = max(min(their_maximum or MAXIMUM_PDU, MAXIMUM_PDU) - _FRAGMENT.size, 2) & ~1
        self._buffer = memoryview(bytearray(MAXIMUM_PDU // 4))
        self._left_in_unit = self._context_id = 0

    def receive(self) -> Message:
        """The caller reads its data to the end before it receives again."""
        try:
            command = commands.decode(_joined(self._pieces(_IS_COMMAND)))
            context, _ = self.contexts[self._context_id], command["CommandField"]
        except (KeyError, struct.error) as error:
            raise Broken("the peer sent a malformed command") from error
        has_data = command.get("CommandDataSetType", NO_DATA_SET) != NO_DATA_SET
        return Message(context, command, self._pieces(0) if has_data else iter(()))

    def send(self, context: Context, command: Command, data: BinaryIO | None = None) -> None:
        command = command | {"CommandDataSetType": 0 if data else NO_DATA_SET}
        self._send(context, BytesIO(commands.encode(command)), _IS_COMMAND)
        if data:
            self._send(context, data, 0)

    def answer(self, request: Message, status: int, comment: str = "") -> None:
        request.skip_data()
        self.send(request.context, commands.response_to(request.command, status, comment))

    def _send(self, context: Context, data: BinaryIO, kind: int) -> None:
        piece = data.read(self._piece)
        while not kind & _IS_LAST:
            following = data.read(self._piece)
            kind |= 0 if following else _IS_LAST
            lengths = len(piece) + _FRAGMENT.size, len(piece) + 2
            head = _UNIT_OF_ONE_FRAGMENT.pack(Pdu.DATA, *lengths, context.id, kind)
            self.transport.write(head + piece)
            piece = following

    def _pieces(self, kind: int) -> Iterator[memoryview]:
        flags = filled = 0
        while not flags & _IS_LAST:
            left, flags = self._next_fragment()
            if flags & _IS_COMMAND != kind:
                raise Broken("the peer sent a message's parts out of order")
            while left:
                room = self._buffer[filled : filled + left]
                self.transport.read_into(room)
                filled, left = filled + len(room), left - len(room)
                if filled == len(self._buffer):
                    yield self._buffer
                    filled = 0
        yield self._buffer[:filled]

    def _next_fragment(self) -> tuple[int, int]:
        while not self._left_in_unit:
            kind, self._left_in_unit = self.transport.head()
            if kind == Pdu.RELEASE:
                self.transport.read(4)
                self.transport.signal(Pdu.RELEASED)
                raise Released("the peer closed the association")
            if kind != Pdu.DATA:
                raise Broken("the peer broke off")
        length, self._context_id, flags = _FRAGMENT.unpack(self.transport.read(_FRAGMENT.size))
        self._left_in_unit -= length + 4
        if length < 2 or self._left_in_unit < 0:
            raise Broken("the peer sent a malformed fragment")
        return length - 2, flags


def _joined(pieces: Iterator[memoryview]) -> bytes:
    whole = bytearray()
    for piece in pieces:
        whole += piece
        if len(whole) > _LONGEST_IN_MEMORY:
            raise Broken("the peer sent a message that is too long")
    return bytes(whole)
