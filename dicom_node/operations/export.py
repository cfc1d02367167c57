"""The ledger's findings as a spreadsheet."""

from typing import TextIO

from sqlalchemy import select

from dicom_node.ledger.tables import Standing, findings, jobs, studies
from dicom_node.operations.admin import Admin
from dicom_node.operations.selection import Selection
from dicom_node.spreadsheet import FindingsCsv

_ABOUT = "accession_number", "patient_id", "patient_name", "study_date", "study_instance_uid"


def export_findings(admin: Admin, selection: Selection, file: TextIO) -> int:
    """The current ones. Returns how many."""
    query = (
        select(studies.c.id, *studies.c[_ABOUT], findings.c.source_uid, findings.c.content)
        .select_from(findings.join(jobs).join(studies))
        .where(studies.c.id.in_(selection.query()), findings.c.standing == Standing.CURRENT)
        .order_by(findings.c.id)
        .execution_options(yield_per=1000)
    )
    sheet, count = FindingsCsv(file, ["study", *_ABOUT, "source_uid", "models"]), 0
    with admin.ledger.reading() as connection:
        for *about, content in connection.execute(query):
            models = " ".join(f"{name}={version}" for name, version in content["models"].items())
            sheet.write([*about, models], content)
            count += 1
    with admin.acting() as act:
        act.record("export", detail=f"{count} findings")
    return count
