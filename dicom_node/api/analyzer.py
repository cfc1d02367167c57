"""Files, folders and datasets through the pipeline."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self, Unpack

from pydicom import Dataset

from dicom_node.api.outcome import Outcome, refused
from dicom_node.api.saving import Saving, saved
from dicom_node.config import Config, load_config
from dicom_node.findings import Declined
from dicom_node.imaging.ct.headers import HeaderReader
from dicom_node.imaging.ct.slices import is_ct
from dicom_node.imaging.files import read_dicom
from dicom_node.imaging.folders import files_in
from dicom_node.imaging.photograph import is_photograph, read_photograph
from dicom_node.pipeline.acquisitions import CtImages, Origin
from dicom_node.pipeline.plan import check_has_no_twin
from dicom_node.pipeline.run import Pipeline
from dicom_node.sop_classes import FOR_PRESENTATION, FOR_PROCESSING

PathLike = str | os.PathLike[str]
Source = PathLike | Dataset
Save = Callable[..., Outcome]


class Look(NamedTuple):
    """An input by itself. It has its header if it waits for others, or others may need that."""

    origin: Origin
    outcome: Outcome | None
    header: Dataset | None = None


class Analyzer:
    """Keeps the models loaded. `config` is a configuration or its file; none means the defaults."""

    def __init__(self, config: Config | PathLike | None = None) -> None:
        if not isinstance(config, Config):
            config = load_config(Path(config) if config else None)
        self._pipeline, self._headers = Pipeline(config), HeaderReader()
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
        save = partial(saved, out=None if out is None else Path(out), **saving)
        ct, raw, presented = CtImages(), list[tuple[Origin, Dataset]](), list[Dataset]()
        origins = (x if isinstance(x, Dataset) else Path(x) for x in sources)
        for origin, outcome, header in self._looks(save, origins):
            if header and is_ct(header):
                try:
                    ct.add(header, origin)
                except Exception as problem:
                    outcome = refused([origin], problem)
            elif header and outcome:
                presented.append(header)
            elif header:
                raw.append((origin, header))
            if outcome:
                yield outcome
        for origin, header in raw:
            try:
                check_has_no_twin(header, presented)
                outcome = save([origin], self._pipeline.examine(_read(origin)))
            except Exception as problem:
                outcome = refused([origin], problem)
            yield outcome
        yield from self._ct_outcomes(ct, save)

    def _looks(self, save: Save, origins: Iterable[Origin]) -> Iterator[Look]:
        return map(partial(self._look, save), origins)

    def _look(self, save: Save, origin: Origin) -> Look:
        twin = None
        try:
            if isinstance(origin, Path) and is_photograph(origin):
                examination = self._pipeline.examine(read_photograph(origin))
                return Look(origin, save([origin], examination, overlay=True, outputs=()))
            header = origin if isinstance(origin, Dataset) else self._headers.read(origin)
            if is_ct(header) or header.get("SOPClassUID") == FOR_PROCESSING:
                return Look(origin, None, header)
            twin = header if header.get("SOPClassUID") == FOR_PRESENTATION else None
            return Look(origin, save([origin], self._pipeline.examine(_read(origin))), twin)
        except Exception as problem:
            return Look(origin, refused([origin], problem), twin)

    def _ct_outcomes(self, ct: CtImages, save: Save) -> Iterator[Outcome]:
        for origins, reason in ct.declined():
            yield refused(origins, Declined(reason))
        for acquisition in ct.acquisitions():
            try:
                chosen, examination = self._pipeline.examine_ct(acquisition)
                outcomes = [save(chosen.origins, examination)]
            except Exception as problem:
                outcomes = [refused(each.origins, problem) for each in acquisition]
            else:
                repeat = Declined(f"another reconstruction of the acquisition in {chosen.name}")
                outcomes += [refused(x.origins, repeat) for x in acquisition if x is not chosen]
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


def _read(origin: Origin) -> Dataset:
    return origin if isinstance(origin, Dataset) else read_dicom(origin)
