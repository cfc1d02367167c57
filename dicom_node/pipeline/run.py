"""From a dataset to findings and result objects. No network and no database."""

from collections.abc import Collection
from dataclasses import dataclass
from io import BytesIO

from pydicom import Dataset

from dicom_node.analyses.anatomy.segmentation import segment
from dicom_node.analyses.cardiothoracic import analysis as cardiothoracic
from dicom_node.analyses.view.check import View, check_view
from dicom_node.config import OUTPUTS, Config, Output
from dicom_node.findings import Findings, Result, Unreadable
from dicom_node.imaging.border import without_border
from dicom_node.imaging.decoding import stored_values
from dicom_node.imaging.files import PARSING_ERRORS
from dicom_node.imaging.radiograph import Radiograph, load_radiograph
from dicom_node.inference.backend import load_backend
from dicom_node.pipeline.fingerprint import fingerprint
from dicom_node.pipeline.plan import check_is_radiograph
from dicom_node.results.report import build_report
from dicom_node.results.segmentation import build_segmentation
from dicom_node.results.source import repaired_header


@dataclass(frozen=True, eq=False)
class Examination:
    dataset: Dataset
    radiograph: Radiograph
    findings: Findings
    fingerprint: str

    def results(self, outputs: Collection[Output] = OUTPUTS) -> dict[Output, Result]:
        """Raises `Unreferable` if the image has no UIDs that a result could refer to."""
        source = repaired_header(self.dataset)
        results: dict[Output, Result] = {}
        if "seg" in outputs and self.findings.segments:
            results["seg"] = _encoded(build_segmentation(source, self.findings))
        if "sr" in outputs:
            results["sr"] = _encoded(build_report(source, self.findings))
        return results


class Pipeline:
    """Loads the models, which raises `InferenceError` if it fails, and keeps them until `close`."""

    def __init__(self, config: Config) -> None:
        self.backend = load_backend(config.inference)
        self._thresholds = config.cardiothoracic

    def close(self) -> None:
        self.backend.close()

    def examine(self, dataset: Dataset) -> Examination:
        """Raises `Declined` or `Unreadable`, each with a reason for the operator."""
        try:
            check_is_radiograph(dataset)
            stored = stored_values(dataset)
            radiograph = load_radiograph(dataset, stored)
            identity = fingerprint(dataset, stored)
        except PARSING_ERRORS as error:
            raise Unreadable("the DICOM header is damaged") from error
        return Examination(dataset, radiograph, self._findings(radiograph), identity)

    def view_of(self, radiograph: Radiograph) -> View:
        picture = without_border(radiograph.picture)
        return check_view(self.backend.models["view"], picture, radiograph.header)

    def _findings(self, radiograph: Radiograph) -> Findings:
        models = self.backend.models
        view = self.view_of(radiograph)
        anatomy = segment(models["heart-lungs"], view.picture)
        answer = cardiothoracic.analyse(radiograph, view, anatomy, self._thresholds)
        versions = {name: model.manifest.version for name, model in models.items()}
        return Findings((answer,), versions, view.notes)


def _encoded(dataset: Dataset) -> Result:
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return Result(dataset.SOPClassUID, dataset.SOPInstanceUID, file.getvalue())
