"""The Python API: paths or datasets in, typed findings out. No network and no database."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from pydicom import Dataset

from dicom_node.config import Config, load_config
from dicom_node.findings import Cardiothoracic, Declined, Findings, Unreadable
from dicom_node.imaging.files import read_dicom
from dicom_node.pipeline.run import Examination, Pipeline
from dicom_node.results.overlay import overlay_png
from dicom_node.results.source import Unreferable

PathLike = str | os.PathLike[str]
Source = PathLike | Dataset

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Outcome:
    """What became of one file or dataset."""

    files: tuple[Path, ...]
    status: Literal["analysed", "declined", "failed"]
    reason: str | None = None
    findings: Findings | None = None
    outputs: tuple[Path, ...] = ()

    @property
    def cardiothoracic(self) -> Cardiothoracic | None:
        answers = self.findings.answers if self.findings else ()
        return next((answer for answer in answers if isinstance(answer, Cardiothoracic)), None)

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


class Analyzer:
    """Keeps the models loaded. `config` is a configuration or its file; none means the defaults."""

    def __init__(self, config: Config | PathLike | None = None) -> None:
        if not isinstance(config, Config):
            config = load_config(Path(config) if config else None)
        self._pipeline = Pipeline(config)
        self.backend = str(self._pipeline.backend)  # which one, and why

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipeline.close()

    def analyze(
        self, source: Source, out: PathLike | None = None, *, overlay: bool = False
    ) -> Outcome:
        """Analyse one file or dataset. With `out`, save SEG and SR there, and the overlay if asked.

        Bad input is an outcome, never an exception.
        """
        files = () if isinstance(source, Dataset) else (Path(source),)
        try:
            dataset = source if isinstance(source, Dataset) else read_dicom(Path(source))
            examination = self._pipeline.examine(dataset)
            outcome = Outcome(files, "analysed", findings=examination.findings)
            return outcome if out is None else _saved(outcome, examination, Path(out), overlay)
        except Declined as reason:
            return Outcome(files, "declined", str(reason))
        except (Unreadable, OSError) as reason:
            return Outcome(files, "failed", str(reason))
        except Exception as error:  # one bad file never stops the rest
            _log.debug("analysis failed", exc_info=True)
            return Outcome(files, "failed", f"internal error: {error!r}")


def analyze(
    sources: Source | Iterable[Source],
    out: PathLike | None = None,
    *,
    overlay: bool = False,
    config: Config | PathLike | None = None,
) -> list[Outcome]:
    """Analyse files, folders and datasets: one outcome for each file or dataset, in order."""
    if isinstance(sources, str | os.PathLike | Dataset):
        sources = [sources]
    expanded: list[Source] = []
    for source in sources:
        expanded += [source] if isinstance(source, Dataset) else files_in(Path(source), out)
    with Analyzer(config) as analyzer:
        return [analyzer.analyze(source, out, overlay=overlay) for source in expanded]


def files_in(path: Path, out: PathLike | None = None) -> Iterator[Path]:
    """The path itself or all files below it, less hidden ones and the results folder `out`."""
    if not path.is_dir() or not os.access(path, os.R_OK):
        yield path
        return
    for child in sorted(path.iterdir()):
        is_loop = child.is_symlink() and path.resolve().is_relative_to(child.resolve())
        is_results = out is not None and child.resolve() == Path(out).resolve()
        if not (child.name.startswith(".") or is_loop or is_results):
            yield from files_in(child, out)


def _saved(outcome: Outcome, examination: Examination, out: Path, overlay: bool) -> Outcome:
    findings, contents = examination.findings, {}
    try:
        contents = {f"{kind}.dcm": result.data for kind, result in examination.results().items()}
    except Unreferable as reason:
        findings = replace(findings, notes=(*findings.notes, f"Not saved: {reason}."))
    if overlay:
        contents["overlay.png"] = overlay_png(examination.radiograph, findings)

    # Not named after the input, whose name can be the patient's. Nothing is overwritten.
    out.mkdir(parents=True, exist_ok=True)
    for copy in itertools.count(1):
        stem = examination.fingerprint[:12] + (f"-{copy}" if copy > 1 else "")
        outputs = {out / f"{stem}.{suffix}": data for suffix, data in contents.items()}
        if not any(path.exists() for path in outputs):
            break
    for path, data in outputs.items():
        path.write_bytes(data)
    return replace(outcome, findings=findings, outputs=tuple(outputs))
