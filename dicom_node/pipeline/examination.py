"""What the pipeline found on a radiograph or a CT volume, and the results made from it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from pydicom import Dataset

from dicom_node.config import Output, SrClass
from dicom_node.findings import Finding, Findings, Result
from dicom_node.imaging.ct.slices import Slice
from dicom_node.imaging.drawing import Canvas, jpeg, png
from dicom_node.imaging.picture import Picture
from dicom_node.results.overlay import draw_overlay
from dicom_node.results.presentation import build_presentation
from dicom_node.results.report import build_report
from dicom_node.results.segmentation import build_segmentation
from dicom_node.results.source import Source
from dicom_node.results.summary import build_summary
from dicom_node.sop_classes import REPORTS


@dataclass(frozen=True, eq=False)
class Examination:
    dataset: Dataset  # of the radiograph or the key slice
    picture: Picture  # the same, ready for display
    answers: Sequence[Finding]
    findings_of: Callable[[Sequence[Finding]], Findings]
    fingerprint: str
    likeness: str
    slices: Sequence[Slice] = ()
    image: int = 0  # the key slice

    @cached_property
    def findings(self) -> Findings:
        return self.findings_of(self.answers)

    @property
    def source_uid(self) -> str:
        return str(self.dataset.get("SeriesInstanceUID" if self.slices else "SOPInstanceUID"))

    def without(self, analyses: Collection[str]) -> "Examination":
        rest = [answer for answer in self.answers if answer.analysis not in analyses]
        return self if len(rest) == len(self.answers) else replace(self, answers=rest)

    def result(
        self, output: Output, sr_class: SrClass | None = None, replaces: Sequence[Result] = ()
    ) -> Result | None:
        """None if there is nothing to put in it.

        Raises `Unreferable` if the image has no UIDs that a result could refer to.
        """
        source, findings = self._source, self.findings
        match output:
            case "seg":
                return build_segmentation(source, findings) if findings.segments else None
            case "summary":
                return build_summary(source, findings, self._overlay)
            case "presentation-state":
                return build_presentation(source, findings, self.dataset)
            case "sr":
                sop_class = REPORTS[sr_class or "comprehensive"]
                earlier = next((x for x in replaces if x.sop_class_uid == sop_class), None)
                return build_report(source, findings, sop_class, earlier)

    def pictures(self, *, quick: bool = False) -> dict[str, bytes]:
        """PNG files by name: the overlay, and whatever the analyses draw.

        A `quick` overlay is a JPEG file.
        """
        drawn = (each for answer in self.findings.answers for each in answer.pictures.items())
        overlay = (jpeg if quick else png)(self._overlay)
        return {"overlay": overlay} | {name: draw() for name, draw in drawn}

    @cached_property
    def _source(self) -> Source:
        return Source.of(self.dataset, self.slices)

    @cached_property
    def _overlay(self) -> Canvas:
        return draw_overlay(self.picture, self.dataset, self.findings, self.image)
