"""Delivery to one destination. Each has a thread of its own, so a dead one delays no other."""

from functools import partial

from dicom_node import events, sop_classes
from dicom_node.config import AnyDestination, Destination
from dicom_node.deliver.transaction import Transaction
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.outbox import Delivery, Outbox, settle
from dicom_node.ledger.queue import backoff
from dicom_node.peers import connect
from dicom_node.peers.dimse import DimseLink, plainly
from dicom_node.peers.link import Link, Refused, Unanswered, Unreachable
from dicom_node.wire.commitment import COMMITMENT


class Sender(Consumer):
    def __init__(self, ledger: Ledger, destination: AnyDestination, ae_title: str) -> None:
        self._outbox, self._settle = Outbox(ledger, destination.name), partial(settle, ledger)
        self._destination, self._ae_title = destination, ae_title
        self._commitment_seconds = None
        if isinstance(destination, Destination) and destination.commitment:
            self._commitment_seconds = destination.commitment_seconds
        self._outages = 0
        self._problem: str | None = ""  # not known yet: the ledger may hold the last run's
        self._refusal: str | None = None
        super().__init__(destination.name, self._outbox.queue)

    def consume(self) -> None:
        """The destination is tried, not each result: an outage of days touches no row."""
        classes = (*sop_classes.CREATED, *([COMMITMENT] if self._commitment_seconds else ()))
        try:
            with connect(
                self._ae_title, self._destination, plainly(*classes), self._settle
            ) as link:
                self._empty_outbox(link)
            self._outages = 0
        except Unreachable as problem:
            self._note(str(problem))
            self.stopping.wait(backoff(self._outages))
            self._outages += 1

    def _empty_outbox(self, link: Link) -> None:
        transaction, was_used = Transaction(), False
        # A peer may break off over one object. The rest then get a new association.
        while link.is_open() and not self.stopping.is_set():
            if delivery := self._outbox.claim():
                self._send(link, delivery, transaction)
            if transaction.objects and (transaction.is_full or not delivery):
                self._ask_to_commit(link, transaction)
                transaction = Transaction()
            was_used = True
            # The association stays open a moment, for the next study and a commitment report.
            if not delivery and not self.await_due():
                return
        if not (was_used or self.stopping.is_set()):
            raise Unreachable("the destination closes each association at once")

    def _send(self, link: Link, delivery: Delivery, transaction: Transaction) -> None:
        outbox = self._outbox
        about = {"study": delivery.study, "job": delivery.job, "destination": self.name}
        about["what"] = sop_classes.CREATED[delivery.sop_class_uid]
        try:
            with outbox.queue.renewing(delivery.lease):
                warning = link.store(delivery.path)
        except Unreachable as problem:
            outbox.postpone(delivery, str(problem), may_be_stored=False)
            raise
        except (Refused, Unanswered, OSError, ValueError) as problem:
            outbox.postpone(delivery, str(problem), may_be_stored=isinstance(problem, Unanswered))
            if str(problem) != self._refusal or not delivery.lease.failures:
                events.warning("not delivered", **about, reason=str(problem))
            self._refusal = str(problem)
            self._note(None)
            return
        if self._commitment_seconds:
            outbox.committing(delivery, transaction.uid, self._commitment_seconds)
            transaction.objects.append((delivery.sop_class_uid, delivery.sop_instance_uid))
            events.info("sent", **about, warning=warning)
        else:
            outbox.delivered(delivery, warning)
            events.info("delivered", **about, warning=warning)
            self._note(None)

    def _ask_to_commit(self, link: Link, transaction: Transaction) -> None:
        assert isinstance(link, DimseLink)
        try:
            link.ask_to_commit(transaction.uid, transaction.objects)
            self._note(None)
        except (Refused, Unanswered) as problem:
            self._note(f"storage commitment could not be asked for: {problem}")

    def _note(self, problem: str | None) -> None:
        if problem != self._problem:  # an outage of days is one line
            self._outbox.note_problem(problem)
            if problem:
                events.warning("results are waiting", destination=self.name, reason=problem)
        self._problem = problem
