"""A thread that empties a queue. It sleeps until it is woken or a row falls due: no polling."""

import logging
import threading
from abc import ABC, abstractmethod

from dicom_node.ledger.queue import LeaseLost, Queue

_SWEEP_SECONDS = 30  # in case a wake-up was lost or the clock was set
_log = logging.getLogger(__name__)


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
        while True:
            self._woken.clear()
            if self.stopping.is_set():
                return
            try:
                wait = self._queue.seconds_until_due()
                if wait == 0:
                    self.consume()
                else:
                    self._woken.wait(min(wait or _SWEEP_SECONDS, _SWEEP_SECONDS))
            except LeaseLost:
                _log.warning("%s: a lease ran out, and its work is being repeated", self.name)
            except Exception:  # a full disk or a locked database must not end the thread
                _log.exception("%s failed and will try again", self.name)
                self.stopping.wait(5)
