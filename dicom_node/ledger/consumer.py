"""A thread that empties a queue. It sleeps until it is woken or a row falls due."""

import threading
from abc import ABC, abstractmethod

from dicom_node import events
from dicom_node.ledger.queue import LeaseLost, Queue

_SWEEP_SECONDS = 1  # for what an admin or another machine has queued, and for lost wake-ups


class Consumer(threading.Thread, ABC):
    def __init__(self, name: str, queue: Queue) -> None:
        super().__init__(name=name, daemon=True)
        self._queue = queue
        self._woken = threading.Event()
        self.stopping = threading.Event()

    @abstractmethod
    def consume(self) -> None:
        """Claim something that is due, if another has not been quicker, and see it through."""

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Ask the thread to end after what it has in hand."""
        self.stopping.set()
        self.wake()

    def run(self) -> None:
        while not self.stopping.is_set():
            try:
                if self.await_due():
                    self.consume()
            except LeaseLost:
                events.warning("lease lost", by=self.name)
            except Exception as error:  # a full disk or a database that is away must not end it
                events.error("will try again", by=self.name, reason=self.describe(error))
                self.stopping.wait(2)

    def describe(self, error: Exception) -> str:
        return events.without_header_values(error)

    def await_due(self) -> bool:
        """Whether a row is due, now or after one sleep."""
        for may_sleep in (True, False):
            self._woken.clear()
            if self.stopping.is_set():
                return False
            wait = self._queue.seconds_until_due()
            if wait == 0:
                return True
            if may_sleep and not self._woken.wait(min(wait or _SWEEP_SECONDS, _SWEEP_SECONDS)):
                return False
        return False
