import json
from contextlib import closing
from io import BytesIO

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian
from pynetdicom.dsutils import encode

from dicom_node.ledger.database import Ledger, LedgerError
from dicom_node.ledger.identity import Identity
from dicom_node.ledger.tables import metadata
from dicom_node.pipeline.fingerprint import hashes_of
from dicom_node.wire.part10 import FileMeta
from tests.support.images import PATIENT_ID, chest, saved
from tests.support.node import destination


def test_the_migrations_give_the_tables_that_the_code_expects(ledger):
    ledger.upgrade("head")  # a second time changes nothing
    with ledger.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_later_releases_ledger_is_left_alone(ledger):
    with ledger.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(LedgerError, match="later release"):
        ledger.upgrade()


def test_the_hashes_are_those_that_the_first_release_stored():
    header = Dataset()
    header.PatientName, header.PatientID, header.AccessionNumber = "Müller^Anna", "7", "A"
    header.StudyInstanceUID, header.SOPInstanceUID = "1.2", "1.2.3"
    fingerprint, _ = hashes_of(header, np.arange(12, dtype="<u2").reshape(3, 4))
    assert fingerprint == "e09dbd54e111137f1e42a5a8716f8950192c941819e62fe9d882e7477c01af8f"
    meta = FileMeta("", "", ExplicitVRLittleEndian)
    ct_study = Identity.read(BytesIO(encode(header, False, True)), meta).ct_study
    assert ct_study == "3e610afcd0e7bc97f1e411933bc176a2065ed2cbe1e794f4e1dedee6d830a471"


def test_a_ledger_of_the_first_release_opens_whole(node, pacs, analyzer, tmp_path):
    expired, reported, waiting = (chest(AccessionNumber=f"A{n}") for n in range(3))
    outcome = analyzer.analyze(reported, tmp_path / "out", outputs=["sr"])
    content, result = json.dumps(outcome.findings.as_json()), outcome.outputs[0].read_bytes()
    with closing(Ledger(tmp_path / "data")) as old:
        old.upgrade("0001")
        with old.writing() as connection:
            sql, now = connection.exec_driver_sql, old.clock()
            for job, image in enumerate((expired, reported, waiting), 1):
                file = old.spool.write(saved(image, tmp_path / "a").read_bytes())
                queue = ("waiting", now, None) if image is waiting else ("analysed", None, now)
                row = job, image.StudyInstanceUID, *queue
                sql("INSERT INTO jobs VALUES (?, ?, NULL, ?, ?, 0, 0, NULL, NULL, ?)", row)
                row = job, job, file if job > 1 else None, image.SOPInstanceUID, now
                sql("INSERT INTO instances VALUES (?, ?, ?, '1.2', ?, 'PACS', ?)", row)
                if image is not waiting:
                    row = job, job, hashes_of(image, image.pixel_array)[0], content
                    sql("INSERT INTO findings VALUES (?, ?, ?, ?, NULL)", row)
            uids = FileMeta.read(BytesIO(result))[:2]
            owed = "INSERT INTO outbox VALUES (?, ?, 'pacs', ?, ?, ?, ?, ?, 1, 0, NULL, NULL, ?)"
            sql(owed, (1, 1, None, *uids, "delivered", None, now))
            sql(owed, (2, 2, old.spool.write(result), *uids, "waiting", now, None))

    node.configure(destination(pacs.port, extra='outputs = ["sr"]'))
    assert (node.status.jobs["analysed"], node.status.destinations[0].delivered) == (2, 1)
    (record,) = node.ask("show", "A1")
    assert record["summary"]["patient_id"] == PATIENT_ID
    assert record["findings"][0]["statements"]["cardiothoracic"] in outcome.findings.statement
    assert record["deliveries"][0]["series_instance_uid"]
    (record,) = node.ask("show", "--study", expired.StudyInstanceUID)
    assert [event["action"] for event in record["timeline"]] == [
        "received",
        "analysed",
        "delivered",
    ]

    node.start()
    node.send(expired, reported)
    node.await_jobs(analysed=3, duplicate=2)
    studies = {report.StudyInstanceUID for report in pacs.take(2)}
    assert studies == {reported.StudyInstanceUID, waiting.StudyInstanceUID}
    node.run("erase", "--patient", PATIENT_ID, "--yes")
    assert node.ask("find") == []
