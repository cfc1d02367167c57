"""Delivery to one destination. Each has a thread of its own, so a dead one delays no other."""

import logging
from contextlib import AbstractContextManager

from pydicom import dcmread
from pydicom.errors import InvalidDicomError
from pydicom.uid import UID

from dicom_node.config import AnyDestination, Destination
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.outbox import Delivery, Outbox
from dicom_node.peers.dimse import associate
from dicom_node.peers.link import Link, NotStored, Unreachable

_BATCH = 32
_LEASE_SECONDS = 3600  # outlasts a batch in which every object times out

_log = logging.getLogger(__name__)


class Sender(Consumer):
    def __init__(self, ledger: Ledger, destination: AnyDestination, ae_title: str) -> None:
        self._outbox = Outbox(ledger, destination.name)
        self._destination, self._ae_title = destination, ae_title
        self._last_problem: str | None = None
        super().__init__(destination.name, self._outbox.queue)

    def consume(self) -> None:
        pending = self._outbox.claim(_LEASE_SECONDS, _BATCH)
        try:
            # A peer may break off over one object. The rest then get a new association.
            while pending and not self.stopping.is_set():
                with self._connect(pending) as link:
                    self._send(link, pending)
                    while pending and link.is_open and not self.stopping.is_set():
                        self._send(link, pending)
        except Unreachable as problem:
            self._postpone(pending, str(problem))

    def _connect(self, pending: list[Delivery]) -> AbstractContextManager[Link]:
        if isinstance(self._destination, Destination):
            sop_classes = [delivery.sop_class_uid for delivery in pending]
            return associate(self._ae_title, self._destination, sop_classes)
        from dicom_node.peers.dicomweb import connect  # slow to import

        return connect(self._destination)

    def _send(self, link: Link, pending: list[Delivery]) -> None:
        """The first one, which stays pending only if the peer cannot be reached."""
        try:
            warning = link.store(dcmread(pending[0].path))
        except (NotStored, OSError, InvalidDicomError) as problem:
            self._postpone([pending.pop(0)], str(problem))
            return
        delivery = pending.pop(0)
        self._outbox.delivered(delivery, warning)
        self._last_problem = None
        what = UID(delivery.sop_class_uid).name.removesuffix(" Storage")
        remark = f": {warning}" if warning else ""
        _log.info("job %d: %s delivered to %s%s", delivery.job_id, what, self.name, remark)

    def _postpone(self, deliveries: list[Delivery], problem: str) -> None:
        self._outbox.postpone(deliveries, problem)
        if problem != self._last_problem:  # an outage of days is one line
            _log.warning("results for %s are waiting: %s", self.name, problem)
        self._last_problem = problem
