"""Sending files to any DICOM node."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dicom_node.config import AnyDestination, Config, Destination, Listener
from dicom_node.operations.admin import CannotDo, destination_named
from dicom_node.peers import connect
from dicom_node.peers.dimse import Proposal, proposals_for
from dicom_node.peers.link import Refused, Unanswered
from dicom_node.wire.part10 import FileMeta

_MOST_CONTEXTS = 128
_THIS_MACHINE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Sent:
    file: str
    stored: bool
    remark: str | None = None


def route_to(config: Config, to: str | None, calling: str | None) -> tuple[AnyDestination, str]:
    """The peer, and the title to call it as. `to` is a destination's name or TITLE@HOST:PORT."""
    listener = config.listener
    usual = listener.ae_title if to else (*listener.allowed_callers, listener.ae_title)[0]
    try:
        title = Listener(ae_title=calling or usual).ae_title
        if to is None:
            return _own_listener(config), title
        if "@" not in to:
            return destination_named(config, to), title
        ae_title, _, address = to.rpartition("@")
        host, _, port = address.rpartition(":")
        return Destination(name=to, ae_title=ae_title, host=host.strip("[]"), port=int(port)), title
    except ValueError as error:
        raise CannotDo("write TITLE@HOST:PORT; an AE title has at most 16 characters") from error


def _own_listener(config: Config) -> Destination:
    listener = config.listener
    same = listener.model_dump(include={"ae_title", "port", "ca_file", "certificate", "key"})
    host = _THIS_MACHINE.get(listener.host, listener.host)
    return Destination(name="this node", host=host, **same)


def send_files(files: Sequence[Path], peer: AnyDestination, calling: str) -> Iterator[Sent]:
    """Raises `Unreachable`. Nothing is decompressed for a peer that refuses a file's syntax."""
    pending: dict[Path, list[Proposal]] = {}
    for file in files:
        try:
            with file.open("rb") as stream:
                pending[file] = proposals_for(FileMeta.read(stream))
        except (OSError, ValueError) as problem:
            yield Sent(str(file), False, str(problem))
    while pending:
        proposals = [*dict.fromkeys(x for its in pending.values() for x in its)][:_MOST_CONTEXTS]
        with connect(calling, peer, proposals) as link:
            for file in [file for file, its in pending.items() if its[-1] in proposals]:
                del pending[file]
                try:
                    yield Sent(str(file), True, link.store(file))
                except (Refused, Unanswered, OSError, ValueError) as problem:
                    yield Sent(str(file), False, str(problem))
                if not link.is_open():
                    break
