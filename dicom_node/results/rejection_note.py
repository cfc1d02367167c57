"""A rejection note (IHE Imaging Object Change Management), which asks a PACS to hide results."""

from collections import defaultdict
from collections.abc import Sequence

from pydicom import Dataset

from dicom_node.findings import Concept, Findings, Result
from dicom_node.results.content import CONTAINS, holding, text
from dicom_node.results.encoding import add, coded, item
from dicom_node.results.identity import finished, new_series
from dicom_node.sop_classes import KEY_OBJECTS, PRESENTATION_STATE, REPORTS

_FOR_SAFETY = Concept("113037", "DCM", "Rejected for Patient Safety Reasons")
_DESCRIPTION = Concept("113012", "DCM", "Key Object Description")


def build_rejection_note(identity: Dataset, results: Sequence[Result], reason: str) -> Result:
    note = new_series(identity, Findings((), {}), KEY_OBJECTS, "KO", 9009, "rejection note")
    content, by_series = [text(_DESCRIPTION, reason)], defaultdict(list)
    for result in results:
        uids = {
            "ReferencedSOPClassUID": result.sop_class_uid,
            "ReferencedSOPInstanceUID": result.sop_instance_uid,
        }
        by_series[result.series_instance_uid].append(reference := item(**uids))
        is_image = result.sop_class_uid not in (*REPORTS.values(), PRESENTATION_STATE)
        kind = "IMAGE" if is_image else "COMPOSITE"
        content.append(
            item(RelationshipType=CONTAINS, ValueType=kind, ReferencedSOPSequence=[reference])
        )
    series = [item(SeriesInstanceUID=k, ReferencedSOPSequence=v) for k, v in by_series.items()]
    add(
        note,
        ValueType="CONTAINER",
        ConceptNameCodeSequence=coded(_FOR_SAFETY),
        **holding(content, "2010"),
        ReferencedPerformedProcedureStepSequence=[],
        CurrentRequestedProcedureEvidenceSequence=[
            item(StudyInstanceUID=identity.StudyInstanceUID, ReferencedSeriesSequence=series)
        ],
    )
    return finished(note)
