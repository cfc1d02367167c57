"""A worker as the node sees it: a process that keeps the models loaded, and a thread to feed it."""

import logging
import multiprocessing
import os
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

from dicom_node.config import Config
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.jobs import Job, Jobs
from dicom_node.ledger.queue import LeaseLost

JOB_SECONDS = 120
_START_SECONDS = 1800  # the first start on a GPU builds the engines
_EXIT_SECONDS = 2

_log = logging.getLogger(__name__)


class WorkerError(Exception):
    """A worker process cannot get ready."""


class Reply(NamedTuple):
    succeeded: bool
    text: str


def _main(config: Config, node: Connection) -> None:
    from dicom_node.work.process import serve_jobs

    serve_jobs(config, node)


class Worker(Consumer):
    def __init__(self, name: str, config: Config, jobs: Jobs, on_done: Callable[[], None]) -> None:
        super().__init__(name, jobs.queue)
        self._config, self._jobs, self._on_done = config, jobs, on_done
        self._spawn()

    def await_ready(self) -> None:
        reply = self._reply(_START_SECONDS)
        if not reply.succeeded:
            self.end_process()
            raise WorkerError(reply.text)
        _log.info("%s (process %s) uses %s", self.name, self._process.pid, reply.text)

    def consume(self) -> None:
        # Before the claim: while no worker can start, jobs wait and are not counted as failing.
        if not self._process.is_alive():
            self._spawn()
            self.await_ready()
        if job := self._jobs.claim(JOB_SECONDS + 2 * _EXIT_SECONDS):
            self._run(job)
            self._on_done()

    def end_process(self) -> None:
        self._pipe.close()
        self._process.join(_EXIT_SECONDS)
        self._process.kill()
        self._process.join()

    def _spawn(self) -> None:
        # Workers are the parallelism. A BLAS pool in each would spin on the others' cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # Not a fork: CUDA does not survive one, and the node has threads.
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_main, args=(self._config, theirs), daemon=True)
        self._process.start()
        theirs.close()

    def _run(self, job: Job) -> None:
        started = time.monotonic()
        with suppress(ConnectionError):  # a dead process shows in the reply
            self._pipe.send(job)
        reply = self._reply(JOB_SECONDS)
        if reply.succeeded:
            milliseconds = 1000 * (time.monotonic() - started)
            _log.info("job %d %s (%.0f ms)", job.lease.id, reply.text, milliseconds)
            return
        # After a GPU fault, a hang or an error, nothing in that process is trusted.
        self.end_process()
        with suppress(LeaseLost):  # it did commit, just before it died
            state = self._jobs.fail(job, reply.text)
            _log.error("job %d is %s after an error: %s", job.lease.id, state, reply.text)

    def _reply(self, seconds: float) -> Reply:
        try:
            if self._pipe.poll(seconds):
                return Reply(*self._pipe.recv())
        except (EOFError, OSError):
            return Reply(False, "the worker process died")
        return Reply(False, f"the worker process did not answer in {seconds:.0f} s")
