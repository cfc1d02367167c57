"""Built engines on disk, under a key of everything that an engine is tied to."""

import hashlib
import os
import platform
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from build_engines.builder import OPTIONS, build
from build_engines.graph import Precision
from build_engines.library import BuildError, Library


@dataclass(frozen=True)
class EngineCache:
    folder: Path
    library: Library
    gpu: str  # name and compute capability
    precision: Precision

    def engine(self, name: str, graph: bytes, *, rebuild: bool = False) -> Path:
        """The engine's file, built first if it is not there."""
        tied_to = self.library.name, platform.system(), platform.machine(), self.gpu, OPTIONS
        key = hashlib.sha256(repr(tied_to).encode() + graph).hexdigest()[:24]
        path = self.folder / f"{name}-{self.precision}-{key}.engine"
        try:
            self._make_private_folder()
            # Workers start together: one builds, and the others wait for it.
            with FileLock(self.folder / "build.lock"):
                if rebuild or not path.exists():
                    partial = path.with_suffix(".partial")
                    partial.write_bytes(build(self.library, graph, self.precision))
                    partial.replace(path)
        except OSError as error:
            raise BuildError(f"the engine cache {self.folder} cannot be used: {error}") from error
        return path

    def _make_private_folder(self) -> None:
        """An engine is executable code, so nobody else may be able to put one here."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = self.folder.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise BuildError(f"others can write to the engine cache {self.folder}: chmod 700 it")
