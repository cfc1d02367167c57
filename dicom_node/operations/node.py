"""A running node: listener, workers and senders round one ledger."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock, Timeout
from sqlalchemy.exc import DatabaseError

from dicom_node.config import Config
from dicom_node.deliver.sender import Sender
from dicom_node.ledger.arrivals import Arrivals
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.database import Ledger, LedgerError
from dicom_node.ledger.housekeeping import expire, recover
from dicom_node.ledger.jobs import Jobs
from dicom_node.operations.status import LOCK
from dicom_node.receive.intake import Intake
from dicom_node.receive.listener import Receiver
from dicom_node.work.worker import Worker, WorkerError

_STOP_SECONDS = 8  # container engines kill after 10
_EXPIRY_SECONDS = 600

_log = logging.getLogger(__name__)


class StartError(Exception):
    """The node cannot start. The message says what to change."""


@contextmanager
def running_node(config: Config) -> Iterator[int]:
    """Yields the port once the node is ready. On leaving, work in hand is finished."""
    with ExitStack() as stack:
        try:
            ledger = stack.enter_context(_own_ledger(config))
            port = _start(config, ledger, stack)
        except (LedgerError, WorkerError, OSError) as error:
            raise StartError(str(error)) from error
        except DatabaseError as error:
            raise StartError(f"the ledger in {config.data_dir}: {error.orig}") from error
        stack.callback(_log.info, "stopping")
        yield port


@contextmanager
def _own_ledger(config: Config) -> Iterator[Ledger]:
    config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(config.data_dir / LOCK).acquire(timeout=1)  # `status` holds it briefly
    except Timeout as error:
        raise LedgerError(f"another node is using {config.data_dir}") from error
    with lock, closing(Ledger(config.data_dir)) as ledger:
        ledger.upgrade()
        if any(unfinished := recover(ledger)):
            _log.info("taking up %d unfinished jobs and %d undelivered results", *unfinished)
        yield ledger


def _start(config: Config, ledger: Ledger, stack: ExitStack) -> int:
    jobs, listener = Jobs(ledger), config.listener
    senders = [Sender(ledger, each, listener.ae_title) for each in config.destinations]
    if not senders:
        _log.warning("the configuration has no destinations, so no results will be sent")
    workers = []
    for number in range(1, config.workers + 1):
        workers.append(Worker(f"worker {number}", config, jobs, lambda: _wake(senders)))
        stack.callback(workers[-1].end_process)
    for worker in workers:
        worker.await_ready()
    stack.enter_context(_consuming([*workers, *senders]))
    stack.enter_context(_expiring(ledger, config.keep_days))
    intake = Intake(Arrivals(ledger), config.ct.quiet_seconds, lambda: _wake(workers))
    if web := config.dicomweb:
        from dicom_node.receive.stow import StowReceiver  # slow to import

        with _listening_on(web.host, web.port):
            stow = StowReceiver(web, intake)
        stack.callback(stow.stop)
        _log.info("taking STOW-RS at %s:%d/dicom-web", web.host, stow.port)
    with _listening_on(listener.host, listener.port):
        receiver = Receiver(listener, intake)
    stack.callback(receiver.stop)
    _log.info("listening as %s on %s:%d", listener.ae_title, listener.host, receiver.port)
    return receiver.port


@contextmanager
def _listening_on(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartError(f"cannot listen on {host}:{port}: {error.strerror}") from error


def _wake(consumers: Sequence[Consumer]) -> None:
    for consumer in consumers:
        consumer.wake()


@contextmanager
def _consuming(consumers: Sequence[Consumer]) -> Iterator[None]:
    for consumer in consumers:
        consumer.start()
    try:
        yield
    finally:
        for consumer in consumers:
            consumer.stop()
        # What is not done by then is in the ledger, and is taken up at the next start.
        deadline = time.monotonic() + _STOP_SECONDS
        for consumer in consumers:
            consumer.join(max(deadline - time.monotonic(), 0))


@contextmanager
def _expiring(ledger: Ledger, keep_days: float) -> Iterator[None]:
    def expire_until_stopped() -> None:
        while not stopped.is_set():
            try:
                if count := expire(ledger, keep_days * 86400):
                    _log.info("%d images expired", count)
            except (DatabaseError, OSError):
                _log.exception("images could not be expired")
            stopped.wait(_EXPIRY_SECONDS)

    stopped = threading.Event()
    threading.Thread(target=expire_until_stopped, name="expiry", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
