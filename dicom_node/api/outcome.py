"""What became of an input."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dicom_node.findings import Cardiothoracic, Covid, Declined, Findings, Pectus, Unreadable
from dicom_node.pipeline.acquisitions import Origin

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What became of one file, dataset or CT series."""

    files: tuple[Path, ...]
    status: Literal["analysed", "declined", "failed"]
    reason: str | None = None
    findings: Findings | None = None
    outputs: tuple[Path, ...] = ()

    @property
    def cardiothoracic(self) -> Cardiothoracic | None:
        return self.findings.of(Cardiothoracic) if self.findings else None

    @property
    def covid(self) -> Covid | None:
        return self.findings.of(Covid) if self.findings else None

    @property
    def pectus(self) -> Pectus | None:
        return self.findings.of(Pectus) if self.findings else None

    @property
    def abstained(self) -> dict[str, str]:
        """The reason of each analysis that gave no number."""
        return self.findings.abstained if self.findings else {}

    def as_json(self) -> dict[str, object]:
        return {
            "files": [str(file) for file in self.files],
            "status": self.status,
            "reason": self.reason,
            "outputs": [str(output) for output in self.outputs],
            **dict.fromkeys(("cardiothoracic", "covid", "pectus")),
            **(self.findings or Findings((), {})).as_json(),
        }


def files_of(origins: Iterable[Origin]) -> tuple[Path, ...]:
    return tuple(sorted(origin for origin in origins if isinstance(origin, Path)))


def refused(origins: Iterable[Origin], problem: Exception) -> Outcome:
    """Whatever it was, one bad file never stops the rest."""
    if isinstance(problem, Declined):
        return Outcome(files_of(origins), "declined", str(problem))
    if isinstance(problem, Unreadable | OSError):
        return Outcome(files_of(origins), "failed", str(problem))
    _log.debug("analysis failed", exc_info=problem)
    return Outcome(files_of(origins), "failed", f"internal error: {problem!r}")
