"""The Python API: paths or datasets in, typed findings out. No network and no database."""

import itertools
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal, Self, TypedDict, Unpack

from pydicom import Dataset

from dicom_node.config import DEFAULT_OUTPUTS, Config, Output, load_config
from dicom_node.findings import Cardiothoracic, Covid, Declined, Findings, Pectus, Unreadable
from dicom_node.imaging.ct.slices import is_ct
from dicom_node.imaging.files import read_dicom
from dicom_node.imaging.folders import files_in
from dicom_node.imaging.photograph import is_photograph, read_photograph
from dicom_node.pipeline.acquisitions import CtImages, Origin
from dicom_node.pipeline.examination import Examination
from dicom_node.pipeline.plan import check_has_no_twin
from dicom_node.pipeline.run import Pipeline
from dicom_node.results.source import Unreferable
from dicom_node.sop_classes import FOR_PRESENTATION, FOR_PROCESSING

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


class Saving(TypedDict, total=False):
    outputs: Collection[Output]  # by default SEG and SR
    overlay: bool  # whether to save the pictures too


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
        self, source: Source, out: PathLike | None = None, **saving: Unpack[Saving]
    ) -> Outcome:
        """One radiograph, as a file or a dataset. Bad input is an outcome, never an exception.

        With `out`, the results are saved there.
        """
        return next(self.analyze_each([source], out, **saving))

    def analyze_each(
        self, sources: Iterable[Source], out: PathLike | None = None, **saving: Unpack[Saving]
    ) -> Iterator[Outcome]:
        """An outcome for each file or dataset as it comes, and then for those that wait for
        others: For Processing images and CT series."""
        save = partial(_saved, out=None if out is None else Path(out), **saving)
        ct, raw, presented = CtImages(), list[tuple[Origin, Dataset]](), list[Dataset]()
        for source in sources:
            origin = source if isinstance(source, Dataset) else Path(source)
            try:
                if isinstance(origin, Path) and is_photograph(origin):
                    examination = self._pipeline.examine(read_photograph(origin))
                    outcome = save([origin], examination, overlay=True, outputs=())
                elif is_ct(header := _read(origin, pixels=False)):
                    ct.add(header, origin)
                    continue
                elif header.get("SOPClassUID") == FOR_PROCESSING:
                    raw.append((origin, header))
                    continue
                else:
                    if header.get("SOPClassUID") == FOR_PRESENTATION:
                        presented.append(header)
                    outcome = save([origin], self._pipeline.examine(_read(origin)))
            except Exception as problem:
                outcome = _refused([origin], problem)
            yield outcome
        for origin, header in raw:
            try:
                check_has_no_twin(header, presented)
                outcome = save([origin], self._pipeline.examine(_read(origin)))
            except Exception as problem:
                outcome = _refused([origin], problem)
            yield outcome
        yield from self._ct_outcomes(ct, save)

    def _ct_outcomes(self, ct: CtImages, save: Callable[..., Outcome]) -> Iterator[Outcome]:
        for origins, reason in ct.declined():
            yield _refused(origins, Declined(reason))
        for acquisition in ct.acquisitions():
            try:
                chosen, examination = self._pipeline.examine_ct(acquisition)
                outcomes = [save(chosen.origins, examination)]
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
    config: Config | PathLike | None = None,
    **saving: Unpack[Saving],
) -> list[Outcome]:
    """Analyse files, folders and datasets. The CT series among them come last."""
    if isinstance(sources, str | os.PathLike | Dataset):
        sources = [sources]
    expanded: list[Source] = []
    for source in sources:
        expanded += [source] if isinstance(source, Dataset) else files_in(Path(source), out)
    with Analyzer(config) as analyzer:
        return list(analyzer.analyze_each(expanded, out, **saving))


def _read(origin: Origin, *, pixels: bool = True) -> Dataset:
    return origin if isinstance(origin, Dataset) else read_dicom(origin, pixels=pixels)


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
    origins: Iterable[Origin],
    examination: Examination,
    out: Path | None,
    overlay: bool = False,
    outputs: Collection[Output] = DEFAULT_OUTPUTS,
) -> Outcome:
    findings, contents = examination.findings, {}
    if out is None:
        return Outcome(_files(origins), "analysed", findings=findings)
    try:
        results = {output: examination.result(output) for output in outputs}
        contents = {f"{output}.dcm": result.data for output, result in results.items() if result}
    except Unreferable as reason:
        findings = replace(findings, notes=(*findings.notes, f"Not saved: {reason}."))
    if overlay:
        contents |= {f"{name}.png": data for name, data in examination.pictures().items()}

    # Not named after the input, whose name can be the patient's. Nothing is overwritten.
    out.mkdir(parents=True, exist_ok=True)
    for copy in itertools.count(1):
        stem = examination.fingerprint[:12] + (f"-{copy}" if copy > 1 else "")
        files = {out / f"{stem}.{suffix}": data for suffix, data in contents.items()}
        if not any(path.exists() for path in files):
            break
    for path, data in files.items():
        path.write_bytes(data)
    return Outcome(_files(origins), "analysed", findings=findings, outputs=tuple(files))
