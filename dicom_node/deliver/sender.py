"""Delivery to one destination. Each has a thread of its own, so a dead one delays no other."""

import logging

from pydicom import dcmread
from pydicom.errors import InvalidDicomError
from pydicom.uid import UID
from pynetdicom import Association

from dicom_node.config import Destination
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.outbox import Delivery, Outbox
from dicom_node.peers.dimse import NotStored, Unreachable, associate, store

_BATCH = 32
_LEASE_SECONDS = 3600  # outlasts a batch in which every object times out

_log = logging.getLogger(__name__)


class Sender(Consumer):
    def __init__(self, ledger: Ledger, destination: Destination, ae_title: str) -> None:
        self._outbox = Outbox(ledger, destination.name)
        self._destination, self._ae_title = destination, ae_title
        self._last_problem: str | None = None
        super().__init__(destination.name, self._outbox.queue)

    def consume(self) -> None:
        pending = self._outbox.claim(_LEASE_SECONDS, _BATCH)
        try:
            # A peer may break off over one object. The rest then get a new association.
            while pending and not self.stopping.is_set():
                sop_classes = [delivery.sop_class_uid for delivery in pending]
                with associate(self._ae_title, self._destination, sop_classes) as association:
                    self._send(association, pending.pop(0))
                    while pending and association.is_established and not self.stopping.is_set():
                        self._send(association, pending.pop(0))
        except Unreachable as problem:
            self._postpone(pending, str(problem))

    def _send(self, association: Association, delivery: Delivery) -> None:
        try:
            warning = store(association, dcmread(delivery.path))
        except (NotStored, OSError, InvalidDicomError) as problem:
            self._postpone([delivery], str(problem))
            return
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
