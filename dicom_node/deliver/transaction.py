"""The results that one request for storage commitment will name."""

from dataclasses import dataclass, field

from pydicom.uid import generate_uid

_MOST = 32


@dataclass(frozen=True)
class Transaction:
    uid: str = field(default_factory=lambda: generate_uid(prefix=None))
    objects: list[tuple[str, str]] = field(default_factory=list)  # SOP class and instance

    @property
    def is_full(self) -> bool:
        return len(self.objects) >= _MOST
