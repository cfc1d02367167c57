"""The findings as a TID 1500 measurement report, in the shape that OHIF can draw."""

from collections.abc import Iterable, Sequence

import highdicom as hd
import numpy as np
import pydicom
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import generate_uid

from dicom_node import __version__
from dicom_node.findings import DISCLAIMER, PRIVATE_SCHEME, Finding, Findings, Length, Line
from dicom_node.results.identity import DEVICE_UID, PRODUCT, coded, model_versions, new_series

_TITLE = Code("126000", "DCM", "Imaging Measurement Report")
_ENGLISH = sr.CodedConcept("en-US", "RFC5646", "English (United States)")
_PROCEDURE_REPORTED = Code("121058", "DCM", "Procedure reported")
_IMAGING_MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
_RADIOGRAPH = Code("43468-8", "LN", "XR unspecified body region")
_DEVICE = sr.CodedConcept("121007", "DCM", "Device")
_IMPRESSION = Code("121073", "DCM", "Impression")
_COMMENT = Code("121106", "DCM", "Comment")
_QUALITATIVE_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_LENGTH = Code("410668003", "SCT", "Length")
_RATIO = Code("{ratio}", "UCUM", "ratio")
_UNITS = {"mm": Code("mm", "UCUM", "mm"), "pixels": Code("{pixels}", "UCUM", "pixels")}
_RULER = "Cornerstone3DTools@^0.1.0:Length"  # lets OHIF turn a line into an editable ruler


def build_report(source: Dataset, findings: Findings) -> Dataset:
    groups = _Groups(source, findings)
    device = sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, PRODUCT, PRODUCT, PRODUCT)
    # highdicom's MeasurementReport insists on a measurement, which an abstention does not have.
    content: list[Dataset] = [
        *sr.LanguageOfContentItemAndDescendants(_ENGLISH),
        *sr.ObservationContext(None, sr.ObserverContext(_DEVICE, device)),
        sr.CodeContentItem(_PROCEDURE_REPORTED, _RADIOGRAPH, "HAS CONCEPT MOD"),
        _text(_IMPRESSION, findings.statement),
    ]
    if measured := [group[0] for answer in findings.answers for group in groups.of(answer)]:
        content.append(_container(_IMAGING_MEASUREMENTS, measured))
    # OHIF cannot load a measurement group that has no coordinates.
    if unmeasured := [answer.verdict for answer in findings.answers if not answer.verdict.ratio]:
        items = [
            sr.CodeContentItem(coded(v.question), coded(v.answer), "CONTAINS") for v in unmeasured
        ]
        content.append(_container(_QUALITATIVE_EVALUATIONS, items))
    models = f"Models: {', '.join(model_versions(findings))}."
    for note in (*findings.all_notes, models, f"Unverified AI result: {DISCLAIMER}."):
        content.append(_text(_COMMENT, note))
    report = sr.ContainerContentItem(_TITLE, template_id="1500")
    report.ContentSequence = pydicom.Sequence(content)
    scheme = hd.coding_schemes.CodingSchemeIdentificationItem(PRIVATE_SCHEME, name=PRODUCT)
    return sr.ComprehensiveSR(
        evidence=[source],
        content=report,
        is_complete=True,
        coding_schemes=[scheme],
        **new_series(9001, "report", findings),
    )


class _Groups:
    """One measurement group for each line, then one for the verdict."""

    def __init__(self, source: Dataset, findings: Findings) -> None:
        self._source = source
        self._models = ", ".join(model_versions(findings))

    def of(self, answer: Finding) -> list[sr.MeasurementsAndQualitativeEvaluations]:
        groups = [self._length(length) for length in answer.lengths]
        if answer.verdict.ratio:
            groups.append(self._verdict(answer, answer.verdict.ratio))
        return groups

    def _length(self, length: Length) -> sr.MeasurementsAndQualitativeEvaluations:
        coordinates = self._coordinates([length.line])
        group = sr.MeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(generate_uid(prefix=None), _RULER),
            finding_type=coded(length.concept),
            finding_sites=[sr.FindingSite(coded(length.site))],
            algorithm_id=self._algorithm(),
            measurements=[
                sr.Measurement(
                    _LENGTH, length.value, _UNITS[length.unit], referenced_coordinates=coordinates
                )
            ],
        )
        group[0].ContentSequence.append(_text(_COMMENT, length.comment))
        return group

    def _verdict(self, answer: Finding, ratio: object) -> sr.MeasurementsAndQualitativeEvaluations:
        coordinates = self._coordinates(ratio.lines)
        measurement = sr.Measurement(
            coded(ratio.concept), ratio.value, _RATIO, referenced_coordinates=coordinates
        )
        verdict = answer.verdict
        group = sr.MeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(generate_uid(prefix=None), ratio.concept.meaning),
            algorithm_id=self._algorithm(f"threshold {ratio.threshold:.2f}"),
            measurements=[measurement],
            qualitative_evaluations=[
                sr.QualitativeEvaluation(coded(verdict.question), coded(verdict.answer))
            ],
        )
        # OHIF shows comments, and never a coded evaluation.
        group[0].ContentSequence.append(_text(_COMMENT, answer.statement))
        return group

    def _algorithm(self, *parameters: str) -> sr.AlgorithmIdentification:
        return sr.AlgorithmIdentification(PRODUCT, __version__, [self._models, *parameters])

    def _coordinates(self, lines: Iterable[Line]) -> list[sr.CoordinatesForMeasurement]:
        return [
            sr.CoordinatesForMeasurement(
                "POLYLINE",
                np.array(line),
                sr.SourceImageForRegion(self._source.SOPClassUID, self._source.SOPInstanceUID),
            )
            for line in lines
        ]


def _container(name: Code, items: Sequence[Dataset]) -> sr.ContainerContentItem:
    container = sr.ContainerContentItem(name, relationship_type="CONTAINS")
    container.ContentSequence = pydicom.Sequence(items)
    return container


def _text(name: Code, text: str) -> sr.TextContentItem:
    return sr.TextContentItem(name, text, "CONTAINS")
