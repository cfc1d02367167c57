"""The findings as a TID 1500 measurement report, in the shape that OHIF can draw."""

from dicom_node import __version__
from dicom_node.findings import DISCLAIMER, PRIVATE_SCHEME, Concept, Finding, Findings, Result
from dicom_node.results.content import (
    CONTEXT,
    MODIFIER,
    code,
    container,
    holding,
    number,
    text,
    uid,
)
from dicom_node.results.encoding import add, coded, item
from dicom_node.results.identity import (
    DEVICE_UID,
    PRODUCT,
    finished,
    model_versions,
    new_series,
    new_uid,
)
from dicom_node.results.source import Source

_TITLE = Concept("126000", "DCM", "Imaging Measurement Report")
_PROCEDURE_REPORTED = Concept("121058", "DCM", "Procedure reported")
_RADIOGRAPH = Concept("43468-8", "LN", "XR unspecified body region")
_CT = Concept("25045-6", "LN", "CT unspecified body region")
_IMAGING_MEASUREMENTS = Concept("126010", "DCM", "Imaging Measurements")
_GROUP = Concept("125007", "DCM", "Measurement Group")
_TRACKING = Concept("112039", "DCM", "Tracking Identifier")
_TRACKING_UID = Concept("112040", "DCM", "Tracking Unique Identifier")
_FINDING = Concept("121071", "DCM", "Finding")
_SITE = Concept("363698007", "SCT", "Finding Site")
_PARAMETERS = Concept("111002", "DCM", "Algorithm Parameters")
_IMPRESSION = Concept("121073", "DCM", "Impression")
_COMMENT = Concept("121106", "DCM", "Comment")
_QUALITATIVE_EVALUATIONS = Concept("C0034375", "UMLS", "Qualitative Evaluations")
_LENGTH = Concept("410668003", "SCT", "Length")
_UNITS = {
    "mm": Concept("mm", "UCUM", "mm"),
    "pixels": Concept("{pixels}", "UCUM", "pixels"),
    "ratio": Concept("{ratio}", "UCUM", "ratio"),
    "%": Concept("%", "UCUM", "%"),
}
_RULER = "Cornerstone3DTools@^0.1.0:Length"  # lets OHIF turn a line into an editable ruler

_CONTEXT = (
    code(
        Concept("121049", "DCM", "Language of Content Item and Descendants"),
        Concept("en-US", "RFC5646", "English (United States)"),
        MODIFIER,
    ),
    code(Concept("121005", "DCM", "Observer Type"), Concept("121007", "DCM", "Device"), CONTEXT),
    uid(Concept("121012", "DCM", "Device Observer UID"), DEVICE_UID),
    text(Concept("121013", "DCM", "Device Observer Name"), PRODUCT, CONTEXT),
    text(Concept("121014", "DCM", "Device Observer Manufacturer"), PRODUCT, CONTEXT),
    text(Concept("121015", "DCM", "Device Observer Model Name"), PRODUCT, CONTEXT),
)
_ALGORITHM = (
    text(Concept("111001", "DCM", "Algorithm Name"), PRODUCT, MODIFIER),
    text(Concept("111003", "DCM", "Algorithm Version"), __version__, MODIFIER),
)


def build_report(
    source: Source, findings: Findings, sop_class: str, replaces: Result | None
) -> Result:
    report = new_series(source.identity, findings, sop_class, "SR", 9001, "report")
    study = report.StudyInstanceUID
    evidence = source.instances(answer.image for answer in findings.answers)
    add(
        report,
        ValueType="CONTAINER",
        ConceptNameCodeSequence=coded(_TITLE),
        **holding(_content(source, findings, replaces), "1500"),
        CodingSchemeIdentificationSequence=[
            item(CodingSchemeDesignator=PRIVATE_SCHEME, CodingSchemeName=PRODUCT)
        ],
        ReferencedPerformedProcedureStepSequence=[],
        PerformedProcedureCodeSequence=[],
        CurrentRequestedProcedureEvidenceSequence=_within(study, source.series_uid, evidence),
        PredecessorDocumentsSequence=_predecessor(study, replaces) if replaces else None,
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        PreliminaryFlag="PRELIMINARY",
    )
    return finished(report)


def _content(source: Source, findings: Findings, replaces: Result | None) -> list[bytes]:
    models = ", ".join(model_versions(findings))
    content = [
        *_CONTEXT,
        code(_PROCEDURE_REPORTED, _CT if source.slices else _RADIOGRAPH, MODIFIER),
        text(_IMPRESSION, findings.statement),
    ]
    if groups := [each for answer in findings.answers for each in _groups(source, answer, models)]:
        content.append(container(_IMAGING_MEASUREMENTS, groups))
    # OHIF cannot load a measurement group that has no coordinates.
    if bare := [
        x for answer in findings.answers if not answer.quantities for x in _verdicts(answer)
    ]:
        content.append(container(_QUALITATIVE_EVALUATIONS, bare))
    notes = [*findings.all_notes, f"Models: {models}.", f"Unverified AI result: {DISCLAIMER}."]
    if replaces:
        notes.insert(0, f"This replaces report {replaces.sop_instance_uid}.")
    return content + [text(_COMMENT, note) for note in notes]


def _groups(source: Source, answer: Finding, models: str) -> list[bytes]:
    """One measurement group for each line, then one for the verdict."""

    def group(identifier: str, *content: bytes) -> bytes:
        tracking = text(_TRACKING, identifier, CONTEXT), uid(_TRACKING_UID, new_uid())
        return container(_GROUP, [*tracking, *content], "1501")

    image = source.reference(answer.image)
    algorithm = *_ALGORITHM, text(_PARAMETERS, models, MODIFIER)
    groups = [
        group(
            _RULER,
            code(_FINDING, length.concept),
            code(_SITE, length.site, MODIFIER),
            *algorithm,
            number(_LENGTH, length.value, _UNITS[length.unit], [length.line], image),
            text(_COMMENT, length.comment),
        )
        for length in answer.lengths
    ]
    if answer.quantities:
        verdict = group(
            next((question.meaning for question in answer.verdicts), answer.analysis),
            *algorithm,
            *(text(_PARAMETERS, parameter, MODIFIER) for parameter in answer.parameters),
            *(
                number(q.concept, q.value, _UNITS[q.unit], q.shapes, image)
                for q in answer.quantities
            ),
            *_verdicts(answer),
            text(_COMMENT, answer.statement),  # OHIF shows comments, and never a coded evaluation
        )
        groups.append(verdict)
    return groups


def _verdicts(answer: Finding) -> list[bytes]:
    return [code(question, value) for question, value in answer.verdicts.items()]


def _predecessor(study: str, earlier: Result) -> list[bytes]:
    instance = item(
        ReferencedSOPClassUID=earlier.sop_class_uid,
        ReferencedSOPInstanceUID=earlier.sop_instance_uid,
    )
    return _within(study, earlier.series_instance_uid, [instance])


def _within(study: str, series: str, instances: list[bytes]) -> list[bytes]:
    in_series = item(SeriesInstanceUID=series, ReferencedSOPSequence=instances)
    return [item(StudyInstanceUID=study, ReferencedSeriesSequence=[in_series])]
