"""A running node: listeners, workers and senders round one ledger."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

from sqlalchemy.exc import DBAPIError

from dicom_node import events
from dicom_node.config import Config, Http
from dicom_node.deliver.sender import Sender
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.database import Ledger, LedgerError
from dicom_node.ledger.housekeeping import expire, recover, sweep
from dicom_node.ledger.lock import holding
from dicom_node.ledger.outbox import settle
from dicom_node.receive.intake import Intake
from dicom_node.receive.listener import Receiver
from dicom_node.wire.transport import cause_of
from dicom_node.work.pool import pool
from dicom_node.work.worker import WorkerError

_STOP_SECONDS = 8  # container engines kill after 10
_EXPIRY_SECONDS, _SWEEP_SECONDS = 600, 86400
_LONGEST_WRITE = 3600  # a file that another machine has not touched for so long is abandoned

Console = Callable[[Config, Ledger, Intake], Any]  # gives an ASGI application


class StartError(Exception):
    """The node cannot start. The message says what to change."""


@contextmanager
def running_node(config: Config, console: Console | None = None) -> Iterator[int]:
    """Yields the port once the node is ready. On leaving, work in hand is finished."""
    with ExitStack() as stack:
        with _starting(config):
            ledger = stack.enter_context(_opened(config))
            stack.enter_context(holding(config.data_dir, shared=ledger.is_shared))
            ledger.upgrade()
            port = _start(config, ledger, console, stack)
        stack.callback(events.info, "stopping")
        yield port


@contextmanager
def running_workers(config: Config) -> Iterator[None]:
    """A machine of a cluster that only analyses."""
    if not (config.cluster and config.workers):
        raise StartError("this needs a [cluster] table and workers above 0; `serve` has its own")
    with ExitStack() as stack:
        with _starting(config):
            from dicom_node.work.broker import take_messages

            ledger = stack.enter_context(_opened(config))
            ledger.upgrade()
            workers = stack.enter_context(pool(config, ledger, lambda: None))
        stack.enter_context(_consuming(workers))
        take_messages(config, partial(_wake, workers))
        events.info("taking jobs")
        stack.callback(events.info, "stopping")
        yield


@contextmanager
def _starting(config: Config) -> Iterator[None]:
    try:
        yield
    except (LedgerError, WorkerError, OSError) as error:
        raise StartError(str(error)) from error
    except DBAPIError as error:
        raise StartError(f"the ledger of {config.data_dir}: {error.orig}") from error
    except ModuleNotFoundError as error:
        raise StartError(f"{error}: pip install 'dicom-node[cluster]'") from error


def _opened(config: Config) -> closing[Ledger]:
    config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if config.data_dir.stat().st_mode & 0o077:
        config.data_dir.chmod(0o700)
    return closing(Ledger.of(config))


def _start(config: Config, ledger: Ledger, console: Console | None, stack: ExitStack) -> int:
    listener = config.listener
    if not ledger.is_shared and any(unfinished := recover(ledger)):
        events.info("taking up", jobs=unfinished[0], results=unfinished[1])
    abandoned_before = ledger.clock() - (_LONGEST_WRITE if ledger.is_shared else 0)
    senders = [Sender(ledger, each, listener.ae_title) for each in config.destinations]
    if not senders:
        events.warning("no destinations", reason="no results will be sent")
    workers = stack.enter_context(pool(config, ledger, partial(_wake, senders)))
    stack.enter_context(_consuming([*workers, *senders]))
    stack.enter_context(_housekeeping(ledger, config.keep_days, abandoned_before))
    woken: list[Any] = [*workers]
    if config.cluster:
        from dicom_node.work.broker import Herald

        woken.append(herald := Herald(config))
        herald.start()
    intake = Intake(ledger, config, partial(_wake, woken))
    if config.dicomweb:
        from dicom_node.receive.stow import stow_app  # slow to import

        _serve_http("dicomweb", config.dicomweb, stow_app(config.dicomweb, intake), stack)
    if config.web and console:
        _serve_http("console", config.web, console(config, ledger, intake), stack)
    with _listening_on(listener.host, listener.port):
        receiver = Receiver(listener, intake, partial(settle, ledger))
    stack.callback(receiver.stop)
    events.info("listening", ae_title=listener.ae_title, host=listener.host, port=receiver.port)
    return receiver.port


def _serve_http(name: str, settings: Http, app: Any, stack: ExitStack) -> None:
    from dicom_node.receive.http import HttpServer  # slow to import

    with _listening_on(settings.host, settings.port):
        server = HttpServer(settings, app)
    stack.callback(server.stop)
    events.info(name, url=settings.url(server.port))


@contextmanager
def _listening_on(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartError(f"cannot listen on {host}:{port}: {cause_of(error)}") from error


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
def _housekeeping(ledger: Ledger, keep_days: float, abandoned_before: float) -> Iterator[None]:
    def keep_house() -> None:
        sweep_at = 0.0
        while not stopped.is_set():
            try:
                if count := expire(ledger, keep_days * 86400):
                    events.info("expired", images=count)
                if ledger.clock() > sweep_at:
                    sweep(ledger, max(abandoned_before, ledger.clock() - _LONGEST_WRITE))
                    sweep_at = ledger.clock() + _SWEEP_SECONDS
            except (DBAPIError, OSError) as error:
                events.error("not expired", reason=events.without_header_values(error))
            stopped.wait(_EXPIRY_SECONDS)

    stopped = threading.Event()
    threading.Thread(target=keep_house, name="housekeeping", daemon=True).start()
    try:
        yield
    finally:
        stopped.set()
