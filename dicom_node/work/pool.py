"""A machine's workers."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from dicom_node.config import Config
from dicom_node.ledger.database import Ledger
from dicom_node.ledger.jobs import Jobs
from dicom_node.ledger.tables import Lane
from dicom_node.work.worker import Worker


@contextmanager
def pool(config: Config, ledger: Ledger, on_done: Callable[[], None]) -> Iterator[list[Worker]]:
    """Ready, and not yet taking jobs. Raises `WorkerError`.

    The first takes only radiographs as they arrive, so that no CT or backlog can hold one up.
    Where it is the only one, a spare starts when there is other work.
    """
    shares = [[Lane.RADIOGRAPH], *[list(Lane)] * (config.workers - 1)][: config.workers]
    if config.workers == 1:
        shares.append([lane for lane in Lane if lane != Lane.RADIOGRAPH])
    workers = [
        Worker(f"worker {number}", config, Jobs(ledger, lanes), on_done)
        for number, lanes in enumerate(shares, 1)
    ]
    with ExitStack() as stack:
        for worker in workers:
            stack.callback(worker.end_process)
        for worker in workers[: config.workers]:
            worker.spawn()
        for worker in workers[: config.workers]:
            worker.await_ready()
        yield workers
