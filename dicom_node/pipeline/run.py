"""From a dataset or a CT acquisition to findings. No network and no database."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset

from dicom_node.analyses.covid import radiomics
from dicom_node.analyses.interface import Chest, CtAnalysis, CtSeries, RadiographAnalysis, Setup
from dicom_node.analyses.view.check import View, check_view
from dicom_node.config import Config
from dicom_node.findings import Declined, Finding, Findings, Unreadable
from dicom_node.imaging.border import without_border
from dicom_node.imaging.contrast import chest_wall
from dicom_node.imaging.decoding import stored_values
from dicom_node.imaging.files import PARSING_ERRORS
from dicom_node.imaging.header import Header
from dicom_node.imaging.picture import Picture
from dicom_node.imaging.radiograph import load_radiograph
from dicom_node.inference.backend import load_backend
from dicom_node.pipeline.acquisitions import Reconstruction
from dicom_node.pipeline.analyses import Analyses, Choice
from dicom_node.pipeline.examination import Examination
from dicom_node.pipeline.fingerprint import hashes_of, volume_hashes
from dicom_node.pipeline.plan import check_is_radiograph, check_is_volume
from dicom_node.results import identity

_ALL = Choice()


class Pipeline:
    """Loads the models, which raises `InferenceError` if it fails, and keeps them until `close`."""

    def __init__(self, config: Config) -> None:
        self.backend = load_backend(config.inference)
        self._models = self.backend.models
        self._analyses = Analyses(Setup(config, self._models, self.backend.bundles))

    def close(self) -> None:
        self.backend.close()

    def warm_up(self) -> None:
        """Do now what would otherwise delay the first image."""
        identity.warm_up()
        radiomics.features(np.zeros((9, 9), np.float32), np.ones((9, 9), np.bool_))

    def examine(self, dataset: Dataset, choice: Choice = _ALL) -> Examination:
        """A radiograph. Raises `Declined` or `Unreadable`, each with a reason for the operator."""
        with _readable():
            check_is_radiograph(dataset)
            names = self._analyses.chosen(RadiographAnalysis, choice)
            stored = stored_values(dataset)
        with ThreadPoolExecutor(1) as meanwhile:
            hashing = meanwhile.submit(hashes_of, dataset, stored)
            chest = self.chest_in(dataset, stored)
            answers = self._analyses.run(names, chest, choice)
        with _readable():
            hashes = hashing.result()
        checked = {"view": self._models["view"].manifest.version}
        findings_of = partial(self._findings, checked, chest.view.notes)
        return Examination(dataset, chest.radiograph.picture, answers, findings_of, *hashes)

    def chest_in(self, dataset: Dataset, stored: NDArray[Any] | None = None) -> Chest:
        with _readable():
            stored = stored_values(dataset) if stored is None else stored
            radiograph = load_radiograph(dataset, stored)
        view = self.view_of(radiograph.picture, radiograph.header)
        return Chest(dataset, radiograph, view, self._models["heart-lungs"])

    def view_of(self, picture: Picture, header: Header) -> View:
        return check_view(self._models["view"], without_border(picture), header)

    def check_wants_ct(self, analyses: Collection[str] | None) -> None:
        """Raises `Declined` unless one of these analyses is of a CT."""
        self._analyses.chosen(CtAnalysis, Choice(analyses))

    def examine_ct(
        self, acquisition: Sequence[Reconstruction], choice: Choice = _ALL
    ) -> tuple[Reconstruction, Examination]:
        """The first reconstruction that can be analysed. If none can, raises as the first did."""
        problems = []
        for reconstruction in acquisition:
            try:
                return reconstruction, self._examine_volume(reconstruction, choice)
            except (Declined, Unreadable) as problem:
                problems.append(problem)
        raise problems[0]

    def _examine_volume(self, reconstruction: Reconstruction, choice: Choice) -> Examination:
        volume, names = reconstruction.volume, self._analyses.chosen(CtAnalysis, choice)
        check_is_volume(volume)
        answers = self._analyses.run(names, CtSeries(volume, reconstruction.name), choice)
        image = answers[0].image
        header, key = volume.slices[image].header(), volume.hounsfield(image)
        picture, findings_of = key.showing(chest_wall(key.pixels)), partial(self._findings, {}, ())
        hashes = volume_hashes(volume)
        return Examination(header, picture, answers, findings_of, *hashes, volume.slices, image)

    def _findings(
        self, models: dict[str, str], notes: tuple[str, ...], answers: Sequence[Finding]
    ) -> Findings:
        return Findings(tuple(answers), {**models, **self._analyses.versions(answers)}, notes)


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except PARSING_ERRORS as error:
        raise Unreadable("the DICOM header is damaged") from error
