"""The inside of a worker process. Only workers import this, and with it the models' libraries."""

import signal
import traceback
import warnings
from contextlib import closing, suppress
from logging import CRITICAL, disable
from multiprocessing.connection import Connection
from pathlib import Path

import cv2

from dicom_node.config import Config
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.jobs import Jobs
from dicom_node.pipeline import InferenceError, Pipeline
from dicom_node.work.job import JobRunner
from dicom_node.work.worker import Reply


def serve_jobs(config: Config, node: Connection) -> None:
    """Reply once when the models are loaded, then once for each job, until the node hangs up."""
    # Ctrl-C and systemd signal every process. The node stops us when the job in hand is done.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # pydicom and highdicom quote header values, patients' names among them.
    warnings.simplefilter("ignore")
    disable(CRITICAL)
    cv2.setNumThreads(1)
    try:
        pipeline = Pipeline(config)
    except InferenceError as error:
        node.send(Reply(False, str(error)))
        return
    pipeline.warm_up()
    runner = JobRunner(Jobs(Ledger(config.data_dir)), pipeline, config)
    with closing(pipeline), suppress(EOFError, ConnectionError):
        node.send(Reply(True, str(pipeline.backend)))
        while True:
            job = node.recv()
            try:
                reply = Reply(True, runner.run(job))
            except Exception as error:  # the node retries the job in a new process
                reply = Reply(False, _without_header_values(error))
            node.send(reply)


def _without_header_values(error: Exception) -> str:
    """A library's message can quote the header, so only the kind and the place are told."""
    if isinstance(error, InferenceError | OSError):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
