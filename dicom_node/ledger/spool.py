"""The files that the ledger's rows point to."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO


@dataclass
class Draft:
    name: str
    file: BinaryIO
    folder: Path
    kept: bool = False

    def sync(self) -> str:
        """Returns the name once the file would survive a power cut."""
        self.file.flush()
        os.fsync(self.file.fileno())
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
        return self.name


@dataclass(frozen=True)
class Spool:
    """Names are random: nothing from the wire becomes a path. Files of no row are swept away."""

    folder: Path

    @contextmanager
    def draft(self, suffix: str = "dcm") -> Iterator[Draft]:
        """A new file, which is removed again unless it is kept."""
        name, draft = f"{uuid.uuid4().hex}.{suffix}", None
        try:
            with open(self.path(name), "x+b", opener=_private) as file:
                yield (draft := Draft(name, file, self.folder))
        finally:
            if not (draft and draft.kept):
                self.remove(name)

    def write(self, data: bytes, suffix: str = "dcm") -> str:
        with self.draft(suffix) as draft:
            draft.file.write(data)
            if os.geteuid() == 0:  # an admin's command must leave a file that the node can read
                with suppress(OSError):
                    os.fchown(draft.file.fileno(), self.folder.stat().st_uid, -1)
            draft.sync()
            draft.kept = True
            return draft.name

    def path(self, name: str) -> Path:
        return self.folder / name

    def names(self) -> Iterator[str]:
        with os.scandir(self.folder) as entries:
            yield from (x.name for x in entries if x.name[32:] in (".dcm", ".pic"))

    def remove(self, *names: str) -> None:
        for name in names:
            self.path(name).unlink(missing_ok=True)

    def free_megabytes(self) -> int:
        return shutil.disk_usage(self.folder).free >> 20


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
