"""The messages of the Storage Commitment Push Model (PS3.4, annex J)."""

from collections.abc import Callable, Iterable

from pydicom import Dataset

from dicom_node.wire.association import Association, Message
from dicom_node.wire.commands import SUCCESS
from dicom_node.wire.transport import Broken

COMMITMENT = "1.2.840.10008.1.20.1"
INSTANCE = "1.2.840.10008.1.20.1.1"
_PROCESSING_FAILURE = 0x0110

Settle = Callable[[str, list[str], list[str]], None]
"""Takes a transaction's UID, and those of the instances committed to and not."""


def ignore(transaction_uid: str, committed: list[str], failed: list[str]) -> None:
    """For an association on which nothing is asked."""


def request_for(transaction_uid: str, objects: Iterable[tuple[str, str]]) -> Dataset:
    request = Dataset()
    request.TransactionUID, request.ReferencedSOPSequence = transaction_uid, []
    for sop_class, sop_instance in objects:
        item = Dataset()
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class, sop_instance
        request.ReferencedSOPSequence.append(item)
    return request


def take_report(association: Association, message: Message, settle: Settle) -> None:
    """It comes on the association that asked, or on a new one."""
    status = SUCCESS
    try:
        report = message.dataset()
        committed, failed = (
            [str(item.ReferencedSOPInstanceUID) for item in report.get(keyword) or ()]
            for keyword in ("ReferencedSOPSequence", "FailedSOPSequence")
        )
        settle(str(report.TransactionUID), committed, failed)
    except Broken:
        raise
    except Exception:  # malformed, or the ledger is away; the node will ask again
        status = _PROCESSING_FAILURE
    association.answer(message, status)
