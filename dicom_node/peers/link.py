"""What delivery needs of a protocol."""

from pathlib import Path
from typing import Protocol


class Unreachable(Exception):
    """The peer takes nothing at present."""


class Refused(Exception):
    """The peer did not take this. It may take something else."""


class Unanswered(Exception):
    """The peer may or may not have taken this. The link is closed."""


class Link(Protocol):
    def is_open(self) -> bool: ...

    def echo(self) -> None: ...

    def store(self, path: Path) -> str | None:
        """Returns the peer's warning, if it stored the file with one."""
