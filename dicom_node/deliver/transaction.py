"""The results that one request for storage commitment will name."""

import uuid
from dataclasses import dataclass, field

_MOST = 32


@dataclass(frozen=True)
class Transaction:
    uid: str = field(default_factory=lambda: f"2.25.{uuid.uuid4().int}")
    objects: list[tuple[str, str]] = field(default_factory=list)  # SOP class and instance

    @property
    def is_full(self) -> bool:
        return len(self.objects) >= _MOST
