"""The lock by which a running node holds its data folder."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dicom_node.ledger.database import LedgerError

_LOCK = "node.lock"
_PATIENCE_SECONDS = 1  # `is_held` takes it for a moment


@contextmanager
def holding(folder: Path, *, shared: bool) -> Iterator[None]:
    descriptor = os.open(folder / _LOCK, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _take(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise LedgerError(f"another node is using {folder}")
            time.sleep(0.01)
        yield
    finally:
        os.close(descriptor)


def is_held(folder: Path) -> bool:
    try:
        with (folder / _LOCK).open("r+") as file:
            return not _take(file.fileno(), fcntl.LOCK_EX)
    except FileNotFoundError:
        return False


def _take(descriptor: int, how: int) -> bool:
    try:
        fcntl.flock(descriptor, how | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
