"""What delivery needs of a protocol."""

from typing import Protocol

from pydicom import Dataset


class Unreachable(Exception):
    """The peer takes nothing at present."""


class NotStored(Exception):
    """The peer did not take this object. It may take others."""


class Link(Protocol):
    @property
    def is_open(self) -> bool: ...

    def store(self, dataset: Dataset) -> str | None:
        """Returns the peer's warning, if it stored the object with one."""
