"""The files that the ledger's rows point to."""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Spool:
    folder: Path

    def write(self, *parts: bytes | memoryview) -> str:
        """Returns the new file's name once it would survive a power cut.

        The name is random: nothing from the wire becomes a path. A file that no row names, whole
        or not, is removed at the next start.
        """
        name = f"{uuid.uuid4().hex}.dcm"
        try:
            with self.path(name).open("xb") as file:
                file.writelines(parts)
                file.flush()
                os.fsync(file.fileno())
            folder = os.open(self.folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        except OSError:
            self.remove(name)
            raise
        return name

    def path(self, name: str) -> Path:
        return self.folder / name

    def names(self) -> set[str]:
        return {path.name for path in self.folder.glob("?" * 32 + ".dcm")}

    def remove(self, name: str) -> None:
        self.path(name).unlink(missing_ok=True)
