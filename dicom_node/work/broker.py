"""Celery, by which a listener wakes the workers of other machines.

A message carries nothing and may be lost: the job is in the ledger, which workers also sweep.
"""

import os
import socket
import threading
from collections.abc import Callable
from typing import Any

from celery import Celery

from dicom_node import events
from dicom_node.config import Config

TASK = "dicom_node.take_jobs"
QUEUE = "dicom-node"
_STALE_SECONDS = 10


def celery_app(config: Config) -> Any:
    assert config.cluster
    app = Celery("dicom_node", broker=config.cluster.broker_url.get_secret_value())
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 4},
    )
    return app


class Herald(threading.Thread):
    """Announces jobs from a thread of its own, so that a dead broker never delays a C-STORE."""

    def __init__(self, config: Config) -> None:
        super().__init__(name="herald", daemon=True)
        self._app, self._woken = celery_app(config), threading.Event()

    def wake(self) -> None:
        self._woken.set()

    def run(self) -> None:
        was_away = False
        while self._woken.wait():
            self._woken.clear()
            try:
                self._app.send_task(TASK, expires=_STALE_SECONDS)
                was_away = False
            except Exception as error:  # each transport raises its own kinds
                if not was_away:
                    events.warning("broker is away", reason=type(error).__name__)
                was_away = True


def take_messages(config: Config, wake: Callable[[], None]) -> None:
    """For as long as the process lives."""

    def take_jobs() -> None:
        wake()
        if not heard.is_set():  # once: it shows that the listeners reach this machine
            heard.set()
            events.info("woken")

    heard = threading.Event()
    app = celery_app(config)
    app.set_default()  # or the thread below would look for the task in another
    app.task(take_jobs, name=TASK, shared=False)
    alone = dict.fromkeys(("without_mingle", "without_gossip", "without_heartbeat"), True)
    name = f"{os.getpid()}@{socket.gethostname()}"
    worker = app.WorkController(hostname=name, pool_cls="solo", concurrency=1, **alone)
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
