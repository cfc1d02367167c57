"""From a dataset or a CT acquisition to findings. No network and no database."""

from collections.abc import Collection, Sequence

import numpy as np
from pydicom import Dataset

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.cardiothoracic import analysis as cardiothoracic
from dicom_node.analyses.covid import analysis as covid
from dicom_node.analyses.covid import radiomics
from dicom_node.analyses.covid.classifier import Classifier
from dicom_node.analyses.pectus import analysis as pectus
from dicom_node.analyses.view.check import View, check_view
from dicom_node.config import ANALYSES, Analysis, Config
from dicom_node.findings import Declined, Findings, Unreadable
from dicom_node.imaging.border import without_border
from dicom_node.imaging.contrast import chest_wall
from dicom_node.imaging.decoding import stored_values
from dicom_node.imaging.files import PARSING_ERRORS
from dicom_node.imaging.header import Header
from dicom_node.imaging.picture import Picture
from dicom_node.imaging.radiograph import load_radiograph
from dicom_node.inference.backend import load_backend
from dicom_node.pipeline.acquisitions import Reconstruction
from dicom_node.pipeline.examination import Examination
from dicom_node.pipeline.fingerprint import fingerprint, volume_fingerprint
from dicom_node.pipeline.plan import check_is_radiograph, check_is_volume
from dicom_node.results import identity

NO_ANALYSIS = "a rule of the configuration gives this image no analysis"


class Pipeline:
    """Loads the models, which raises `InferenceError` if it fails, and keeps them until `close`."""

    def __init__(self, config: Config) -> None:
        self.backend = load_backend(config.inference)
        self._models, self._thresholds = self.backend.models, config.cardiothoracic
        self._covid = Classifier(self._models["covid"], self.backend.bundles["covid"].tables())

    def close(self) -> None:
        self.backend.close()

    def warm_up(self) -> None:
        """Do now what would otherwise delay the first image."""
        identity.warm_up()
        radiomics.features(np.zeros((9, 9), np.float32), np.ones((9, 9), np.bool_))

    def examine(self, dataset: Dataset, analyses: Collection[Analysis] = ANALYSES) -> Examination:
        """A radiograph. Raises `Declined` or `Unreadable`, each with a reason for the operator."""
        try:
            check_is_radiograph(dataset)
            if not {"cardiothoracic", "covid"}.intersection(analyses):
                raise Declined(NO_ANALYSIS)
            stored = stored_values(dataset)
            radiograph = load_radiograph(dataset, stored)
            known_by = fingerprint(dataset, stored)
        except PARSING_ERRORS as error:
            raise Unreadable("the DICOM header is damaged") from error
        view = self.view_of(radiograph.picture, radiograph.header)
        anatomy = segment(self._models["heart-lungs"], view.picture)
        answers, models = [], ["view", "heart-lungs"]
        if "cardiothoracic" in analyses:
            answers.append(cardiothoracic.analyse(radiograph, view, anatomy, self._thresholds))
        if "covid" in analyses:
            answers.append(covid.analyse(view, anatomy, self._covid))
            models.append("covid")
        findings = Findings(tuple(answers), self._versions(*models), view.notes)
        return Examination(dataset, radiograph.picture, findings, known_by)

    def view_of(self, picture: Picture, header: Header) -> View:
        return check_view(self._models["view"], without_border(picture), header)

    def examine_ct(
        self, acquisition: Sequence[Reconstruction]
    ) -> tuple[Reconstruction, Examination]:
        """The first reconstruction that can be analysed. If none can, raises as the first did."""
        problems = []
        for reconstruction in acquisition:
            try:
                return reconstruction, self._examine_volume(reconstruction)
            except (Declined, Unreadable) as problem:
                problems.append(problem)
        raise problems[0]

    def _examine_volume(self, reconstruction: Reconstruction) -> Examination:
        volume, models = reconstruction.volume, self._models
        check_is_volume(volume)
        answer = pectus.analyse(volume, reconstruction.name, models["chest-wall"], models["pectus"])
        header, key = volume.slices[answer.image].header(), volume.hounsfield(answer.image)
        return Examination(
            header,
            key.showing(chest_wall(key.pixels)),
            Findings((answer,), self._versions("chest-wall", "pectus")),
            volume_fingerprint(volume),
            volume.slices,
        )

    def _versions(self, *names: str) -> dict[str, str]:
        return {name: self._models[name].manifest.version for name in names}
