"""Studies, lanes, the standing of findings, storage commitment, the audit trail and the tallies."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import context, op
from pydicom import dcmread

from dicom_node.ledger.identity import Identity
from dicom_node.wire.part10 import FileMeta

revision = "0002"
down_revision = "0001"

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")
_FILL = (
    """UPDATE jobs SET lane = CASE WHEN ct_study IS NULL THEN 0 ELSE 1 END, holds_files = EXISTS (
        SELECT 1 FROM instances WHERE job_id = jobs.id AND file || '' IS NOT NULL)""",
    """UPDATE findings SET latest_job = job_id, source_uid = (
        SELECT min(sop_instance_uid) FROM instances WHERE job_id = findings.job_id)""",
    """UPDATE outbox SET offers = CASE WHEN state = 'waiting' THEN 0 ELSE 1 END, finding_id = (
        SELECT max(id) FROM findings WHERE job_id = outbox.job_id)""",
    """INSERT INTO tallies SELECT 'jobs', state, count(*) FROM jobs
        WHERE due_at IS NULL GROUP BY state""",
    """INSERT INTO tallies SELECT 'delivered', destination, count(*) FROM outbox
        WHERE state = 'delivered' GROUP BY destination""",
    """INSERT INTO audit (at, actor, action, study_id, job_id, detail) SELECT * FROM (
        SELECT min(received_at) AS at, calling_ae_title, 'received', study_id, job_id,
            min(sop_instance_uid) FROM instances JOIN jobs ON jobs.id = job_id
            GROUP BY calling_ae_title, study_id, job_id
        UNION ALL SELECT finished_at, 'node', state, study_id, id, reason FROM jobs
            WHERE due_at IS NULL
        UNION ALL SELECT outbox.finished_at, 'node', 'delivered', study_id, job_id,
            sop_instance_uid || ' to ' || destination FROM outbox JOIN jobs ON jobs.id = job_id
            WHERE outbox.state = 'delivered'
        ) AS events ORDER BY at""",
)


def upgrade() -> None:
    _create_tables()
    _add_columns()
    _fill_studies()
    for statement in _FILL:
        op.execute(statement)
    _fill_series()
    op.drop_index("ix_jobs_study_instance_uid")
    op.execute("ALTER TABLE jobs DROP COLUMN study_instance_uid")


def _key(name: str, kind: Any = sa.Text, *more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, *more, primary_key=True)


def _flag(name: str, kind: Any = sa.Boolean) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, server_default="0")


def _create_tables() -> None:
    op.create_table(
        "studies",
        _key("id", _Number),
        sa.Column("key", sa.String(64), unique=True),
        sa.Column("study_instance_uid", sa.Text, index=True),
        sa.Column("patient_id", sa.Text, index=True),
        sa.Column("patient_name", sa.Text),
        sa.Column("accession_number", sa.Text, index=True),
        sa.Column("study_date", sa.String(10), index=True),
        sa.Column("received_at", sa.Double, nullable=False),
    )
    op.create_table(
        "pictures",
        _key("finding_id", _Number, sa.ForeignKey("findings.id")),
        _key("name"),
        sa.Column("file", sa.String(64), nullable=False, index=True),
    )
    op.create_table("destinations", _key("name"), _flag("paused"), sa.Column("problem", sa.Text))
    op.create_table("rejections", _key("study_instance_uid"), _key("uid"))
    until = sa.Column("until", sa.Double, nullable=False)
    op.create_table("pulls", _key("study_instance_uid"), until)
    op.create_table(
        "audit",
        _key("id", _Number),
        sa.Column("at", sa.Double, nullable=False, index=True),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("study_id", _Number, sa.ForeignKey("studies.id"), index=True),
        sa.Column("job_id", _Number, sa.ForeignKey("jobs.id")),
        sa.Column("detail", sa.Text),
    )
    amount = sa.Column("amount", sa.Double, nullable=False)
    op.create_table("tallies", _key("name"), _key("label"), amount)


def _add_columns() -> None:
    # Alembic would copy a whole SQLite table to give it a foreign key.
    number = _Number.compile(op.get_bind().dialect)
    op.execute(f"ALTER TABLE jobs ADD COLUMN study_id {number} REFERENCES studies (id)")
    op.execute(f"ALTER TABLE outbox ADD COLUMN finding_id {number} REFERENCES findings (id)")
    columns: dict[str, list[sa.Column[Any]]] = {
        "jobs": [
            *(_flag("lane", sa.Integer), _flag("again"), _flag("holds_files")),
            sa.Column("suspects", sa.JSON),
        ],
        "findings": [
            sa.Column("standing", sa.String(16), nullable=False, server_default="current"),
            sa.Column("source_uid", sa.Text),
            sa.Column("likeness", sa.String(64), index=True),
            sa.Column("latest_job", _Number),
            sa.Column("confirmed", sa.JSON),
        ],
        "outbox": [
            sa.Column("series_instance_uid", sa.Text),
            _flag("offers", sa.Integer),
            sa.Column("transaction_uid", sa.Text, index=True),
        ],
    }
    for table, new in columns.items():
        for column in new:
            op.add_column(table, column)
    op.drop_index("ix_jobs_due_at")
    op.drop_index("ix_outbox_state")
    op.execute("CREATE INDEX ix_jobs_due ON jobs (lane, due_at) WHERE due_at IS NOT NULL")
    op.create_index("ix_jobs_study_id", "jobs", ["study_id"])
    op.create_index("ix_jobs_holds_files", "jobs", ["holds_files", "finished_at"])
    op.create_index("ix_outbox_finding_id", "outbox", ["finding_id"])
    op.create_index("ix_outbox_state", "outbox", ["state", "destination"])


def _run(statement: str, **values: object) -> Any:
    return op.get_bind().execute(sa.text(statement), values)


def _fill_studies() -> None:
    """From the spooled headers. Of a study that has expired, only its UID is known."""
    spool, known = context.config.attributes["spool"], dict[str, int]()
    query = """SELECT jobs.id, study_instance_uid, min(file), min(received_at) FROM jobs
        JOIN instances ON job_id = jobs.id GROUP BY jobs.id ORDER BY jobs.id"""
    for job, uid, name, received_at in _run(query).all():
        identity = Identity(uid or f"job {job}", "", uid or "")
        with suppress(OSError, ValueError), spool.path(name or "").open("rb") as file:
            read = Identity.read(file, FileMeta.read(file))
            identity = read if read.study_instance_uid else identity
        if identity.key not in known:
            known[identity.key] = _run(
                """INSERT INTO studies (key, study_instance_uid, patient_id, patient_name,
                accession_number, study_date, received_at) VALUES (:key, :study_instance_uid,
                :patient_id, :patient_name, :accession_number, :study_date, :at) RETURNING id""",
                **identity.row(),
                at=received_at,
            ).scalar_one()
        _run("UPDATE jobs SET study_id = :study WHERE id = :id", study=known[identity.key], id=job)


def _fill_series() -> None:
    stored = sa.table("findings", sa.column("id"), sa.column("basis", sa.JSON))
    of_ct = sa.select(stored).where(stored.c.basis.is_not(None))
    for finding, basis in op.get_bind().execute(of_ct).all():
        change = "UPDATE findings SET source_uid = :uid WHERE id = :id"
        _run(change, uid=basis["series_uid"], id=finding)
    for name, uid in _series_of_results():
        _run("UPDATE outbox SET series_instance_uid = :uid WHERE file = :file", uid=uid, file=name)


def _series_of_results() -> Iterator[tuple[str, str]]:
    spool = context.config.attributes["spool"]
    for name in _run("SELECT DISTINCT file FROM outbox WHERE file IS NOT NULL").scalars().all():
        with suppress(Exception):  # a damaged file must not keep the node from starting
            header = dcmread(spool.path(name), specific_tags=["SeriesInstanceUID"])
            yield name, str(header.SeriesInstanceUID)
