"""Reading a rejection note (IHE Imaging Object Change Management)."""

from typing import BinaryIO

from pydicom import dcmread

# For quality, for patient safety, for a wrong worklist entry, and at the end of retention.
_TITLES = "113001", "113037", "113038", "113039"


def rejected_by(key_objects: BinaryIO) -> set[tuple[str, str]]:
    """Each study's UID with those of its rejected images and their series; of other notes, none."""
    key_objects.seek(0)
    try:
        note = dcmread(key_objects)
        title = note.ConceptNameCodeSequence[0]
        if title.CodingSchemeDesignator != "DCM" or title.CodeValue not in _TITLES:
            return set()
        return {
            (str(study.StudyInstanceUID), str(uid))
            for study in note.CurrentRequestedProcedureEvidenceSequence
            for series in study.ReferencedSeriesSequence
            for image in series.ReferencedSOPSequence
            for uid in (series.SeriesInstanceUID, image.ReferencedSOPInstanceUID)
        }
    except Exception:  # pydicom raises many kinds; it is then dropped like any other object
        return set()
