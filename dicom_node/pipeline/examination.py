"""What the pipeline found on a radiograph or a CT volume, and the results made from it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pydicom import Dataset

from dicom_node.config import DEFAULT_OUTPUTS, Output
from dicom_node.findings import Findings, Result
from dicom_node.imaging.ct.slices import Slice
from dicom_node.imaging.drawing import png
from dicom_node.imaging.picture import Picture
from dicom_node.results.overlay import draw_overlay
from dicom_node.results.report import build_report
from dicom_node.results.segmentation import build_segmentation
from dicom_node.results.source import Source


@dataclass(frozen=True, eq=False)
class Examination:
    dataset: Dataset  # of the radiograph or the key slice
    picture: Picture  # the same, ready for display
    findings: Findings
    fingerprint: str
    slices: Sequence[Slice] = ()

    def results(
        self, outputs: Collection[Output] = DEFAULT_OUTPUTS, replaces: Result | None = None
    ) -> dict[Output, Result]:
        """Raises `Unreferable` if the image has no UIDs that a result could refer to."""
        source = Source.of(self.dataset, self.slices)
        results: dict[Output, Result] = {}
        if "seg" in outputs and self.findings.segments:
            results["seg"] = build_segmentation(source, self.findings)
        if "sr" in outputs:
            results["sr"] = build_report(source, self.findings, replaces)
        return results

    def pictures(self) -> dict[str, bytes]:
        """PNG files by name: the overlay, and whatever the analyses draw."""
        overlay = draw_overlay(
            self.picture, (self.dataset.Rows, self.dataset.Columns), self.findings
        )
        drawn = (each for answer in self.findings.answers for each in answer.pictures.items())
        return {"overlay": png(overlay)} | {name: draw() for name, draw in drawn}
