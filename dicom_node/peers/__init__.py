"""Outbound DICOM networking."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

from dicom_node.config import AnyDestination, Destination
from dicom_node.peers.dimse import Proposal, associate
from dicom_node.peers.link import Link
from dicom_node.wire.commitment import Settle, ignore


def connect(
    calling: str, peer: AnyDestination, proposals: Iterable[Proposal], settle: Settle = ignore
) -> AbstractContextManager[Link]:
    """By the peer's own protocol. Entering raises `Unreachable`."""
    if isinstance(peer, Destination):
        return associate(calling, peer, proposals, settle)
    from dicom_node.peers import dicomweb  # slow to import

    return dicomweb.connect(peer)
