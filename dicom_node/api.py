"""The Python API: paths or datasets in, typed findings out. No network and no database."""

import itertools
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Self

from pydicom import Dataset

from dicom_node.config import Config, load_config
from dicom_node.findings import Cardiothoracic, Covid, Declined, Findings, Pectus, Unreadable
from dicom_node.imaging.ct.slices import is_ct
from dicom_node.imaging.files import read_dicom
from dicom_node.pipeline.acquisitions import CtImages, Origin
from dicom_node.pipeline.examination import Examination
from dicom_node.pipeline.run import Pipeline
from dicom_node.results.source import Unreferable

PathLike = str | os.PathLike[str]
Source = PathLike | Dataset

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
        """One radiograph, as a file or a dataset. Bad input is an outcome, never an exception.

        With `out`, SEG and SR are saved there, and with `overlay` the pictures too.
        """
        return next(self.analyze_each([source], out, overlay=overlay))

    def analyze_each(
        self, sources: Iterable[Source], out: PathLike | None = None, *, overlay: bool = False
    ) -> Iterator[Outcome]:
        """An outcome for each file or dataset as it comes, and then for each CT series."""
        saving = partial(_saved, out=None if out is None else Path(out), overlay=overlay)
        ct = CtImages()
        for source in sources:
            origin = source if isinstance(source, Dataset) else Path(source)
            try:
                header = origin if isinstance(origin, Dataset) else read_dicom(origin, pixels=False)
                if is_ct(header):
                    ct.add(header, origin)
                    continue
                dataset = origin if isinstance(origin, Dataset) else read_dicom(origin)
                outcome = saving([origin], self._pipeline.examine(dataset))
            except Exception as problem:
                outcome = _refused([origin], problem)
            yield outcome
        for origins, reason in ct.declined():
            yield _refused(origins, Declined(reason))
        for acquisition in ct.acquisitions():
            try:
                chosen, examination = self._pipeline.examine_ct(acquisition)
                outcomes = [saving(chosen.origins, examination)]
            except Exception as problem:
                outcomes = [_refused(each.origins, problem) for each in acquisition]
            else:
                repeat = Declined(f"another reconstruction of the acquisition in {chosen.name}")
                outcomes += [_refused(x.origins, repeat) for x in acquisition if x is not chosen]
            yield from outcomes


def analyze(
    sources: Source | Iterable[Source],
    out: PathLike | None = None,
    *,
    overlay: bool = False,
    config: Config | PathLike | None = None,
) -> list[Outcome]:
    """Analyse files, folders and datasets. The CT series among them come last."""
    if isinstance(sources, str | os.PathLike | Dataset):
        sources = [sources]
    expanded: list[Source] = []
    for source in sources:
        expanded += [source] if isinstance(source, Dataset) else files_in(Path(source), out)
    with Analyzer(config) as analyzer:
        return list(analyzer.analyze_each(expanded, out, overlay=overlay))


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


def _files(origins: Iterable[Origin]) -> tuple[Path, ...]:
    return tuple(sorted(origin for origin in origins if isinstance(origin, Path)))


def _refused(origins: Iterable[Origin], problem: Exception) -> Outcome:
    """Whatever it was, one bad file never stops the rest."""
    if isinstance(problem, Declined):
        return Outcome(_files(origins), "declined", str(problem))
    if isinstance(problem, Unreadable | OSError):
        return Outcome(_files(origins), "failed", str(problem))
    _log.debug("analysis failed", exc_info=problem)
    return Outcome(_files(origins), "failed", f"internal error: {problem!r}")


def _saved(
    origins: Iterable[Origin], examination: Examination, out: Path | None, overlay: bool
) -> Outcome:
    findings, contents = examination.findings, {}
    if out is None:
        return Outcome(_files(origins), "analysed", findings=findings)
    try:
        contents = {f"{kind}.dcm": result.data for kind, result in examination.results().items()}
    except Unreferable as reason:
        findings = replace(findings, notes=(*findings.notes, f"Not saved: {reason}."))
    if overlay:
        contents |= {f"{name}.png": data for name, data in examination.pictures().items()}

    # Not named after the input, whose name can be the patient's. Nothing is overwritten.
    out.mkdir(parents=True, exist_ok=True)
    for copy in itertools.count(1):
        stem = examination.fingerprint[:12] + (f"-{copy}" if copy > 1 else "")
        outputs = {out / f"{stem}.{suffix}": data for suffix, data in contents.items()}
        if not any(path.exists() for path in outputs):
            break
    for path, data in outputs.items():
        path.write_bytes(data)
    return Outcome(_files(origins), "analysed", findings=findings, outputs=tuple(outputs))
