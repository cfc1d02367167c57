"""A worker as the node sees it: a process that keeps the models loaded, and a thread to feed it."""

import ctypes
import multiprocessing
import os
import time
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from dicom_node import events
from dicom_node.config import Config
from dicom_node.ledger.consumer import Consumer
from dicom_node.ledger.jobs import Jobs
from dicom_node.ledger.queue import LeaseLost
from dicom_node.ledger.reports import Job

_START_SECONDS = 1800  # the first start on a GPU builds the engines
_EXIT_SECONDS = 2
_NAME_BYTES = 128
# Not a fork: CUDA does not survive one, and the node has threads.
_PROCESSES = multiprocessing.get_context("spawn")


class WorkerError(Exception):
    """A worker process cannot get ready."""


class Turnout(Enum):
    DONE = auto()
    ERROR = auto()
    NO_STORAGE = auto()  # the disk is full or the database is away


class Reply(NamedTuple):
    turnout: Turnout
    text: str
    reason: str | None = None


def _main(config: Config, node: Connection, analysis: Any) -> None:
    from dicom_node.work.process import serve_jobs

    serve_jobs(config, node, lambda name: setattr(analysis, "value", name.encode()[:_NAME_BYTES]))


class Worker(Consumer):
    """Its process starts on `spawn`, or else with its first job."""

    def __init__(self, name: str, config: Config, jobs: Jobs, on_done: Callable[[], None]) -> None:
        super().__init__(name, jobs.queue)
        self._config, self._jobs, self._on_done = config, jobs, on_done
        # The analysis in hand, in shared memory, which outlives a crash.
        self._analysis = _PROCESSES.RawArray(ctypes.c_char, _NAME_BYTES)
        self._process: multiprocessing.process.BaseProcess | None = None

    def spawn(self) -> None:
        # Workers are the parallelism. A BLAS pool in each would spin on the others' cores.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        self._pipe, theirs = _PROCESSES.Pipe()
        arguments = self._config, theirs, self._analysis
        process = _PROCESSES.Process(target=_main, args=arguments, daemon=True)
        process.start()
        self._process = process
        theirs.close()

    def await_ready(self) -> None:
        reply = self._reply(_START_SECONDS)
        if reply.turnout != Turnout.DONE:
            self.end_process()
            raise WorkerError(reply.text)
        assert self._process
        events.info("worker ready", worker=self.name, process=self._process.pid, uses=reply.text)

    def consume(self) -> None:
        # Before the claim: while no worker can start, jobs wait and are not counted as failing.
        if not (self._process and self._process.is_alive()):
            self.end_process()
            self.spawn()
            self.await_ready()
        if job := self._jobs.claim():
            self._run(job)

    def describe(self, error: Exception) -> str:
        return str(error) if isinstance(error, WorkerError) else super().describe(error)

    def end_process(self, patience: float = _EXIT_SECONDS) -> None:
        process, self._process = self._process, None
        if process:
            self._pipe.close()
            process.join(patience)
            process.kill()
            process.join()

    def _run(self, job: Job) -> None:
        started, about = time.monotonic(), {"study": job.study, "job": job.lease.id}
        self._analysis.value = b""
        with suppress(ConnectionError):  # a dead process shows in the reply
            self._pipe.send(job)
        with self._jobs.queue.renewing(job.lease):
            reply = self._reply(self._config.limits.job_seconds)
        if reply.turnout == Turnout.DONE:
            self._on_done()
            milliseconds = round(1000 * (time.monotonic() - started))
            events.info(reply.text, **about, reason=reply.reason, milliseconds=milliseconds)
        elif reply.turnout == Turnout.NO_STORAGE:
            events.error("put back", **about, reason=reply.text)
            self._jobs.put_back(job, reply.text)
        else:
            # After a GPU fault, a hang or an error, nothing in that process is trusted.
            self.end_process(patience=0)
            suspect = self._analysis.value.decode(errors="replace")
            with suppress(LeaseLost):  # it did commit, just before it died
                state = self._jobs.fail(job, reply.text, suspect)
                events.error("error", **about, reason=reply.text, analysis=suspect, state=state)

    def _reply(self, seconds: float) -> Reply:
        try:
            if self._pipe.poll(seconds):
                return Reply(*self._pipe.recv())
        except (EOFError, OSError):
            return Reply(Turnout.ERROR, "the worker process died")
        return Reply(Turnout.ERROR, f"the worker process did not answer in {seconds:g} s")
