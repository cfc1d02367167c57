"""The inside of a worker process. Only workers import this, and with it the models' libraries."""

import signal
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from errno import EDQUOT, EFBIG, ENOSPC
from logging import CRITICAL, disable
from multiprocessing.connection import Connection

from sqlalchemy.exc import OperationalError

from dicom_node.config import Config
from dicom_node.events import without_header_values
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.jobs import Jobs
from dicom_node.pipeline import InferenceError, Pipeline, dedicate_process
from dicom_node.work.job import JobRunner
from dicom_node.work.worker import Reply, Turnout


def serve_jobs(config: Config, node: Connection, entering: Callable[[str], None]) -> None:
    """Reply once when the models are loaded, then once for each job, until the node hangs up."""
    # Ctrl-C and systemd signal every process. The node stops us when the job in hand is done.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    # pydicom and highdicom quote header values, patients' names among them.
    warnings.simplefilter("ignore")
    disable(CRITICAL)
    try:
        pipeline = Pipeline(config)
    except InferenceError as error:
        node.send(Reply(Turnout.ERROR, str(error)))
        return
    pipeline.warm_up()
    runner = JobRunner(Jobs(Ledger.of(config)), pipeline, config, entering)
    dedicate_process()
    with closing(pipeline), suppress(EOFError, ConnectionError):
        node.send(Reply(Turnout.DONE, str(pipeline.backend)))
        while True:
            job = node.recv()
            try:
                reply = Reply(Turnout.DONE, *runner.run(job))
            except Exception as error:
                reply = _failure(error)
            node.send(reply)


def _failure(error: Exception) -> Reply:
    if isinstance(error, InferenceError):
        return Reply(Turnout.ERROR, str(error))
    is_full = isinstance(error, OSError) and error.errno in (EDQUOT, EFBIG, ENOSPC)
    turnout = (
        Turnout.NO_STORAGE if is_full or isinstance(error, OperationalError) else Turnout.ERROR
    )
    return Reply(turnout, without_header_values(error))
