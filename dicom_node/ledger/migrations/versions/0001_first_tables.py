"""Instances, jobs, findings and the outbox."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_Number = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _queue_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("lease", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
    ]


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", _Number, primary_key=True),
        sa.Column("study_instance_uid", sa.Text, index=True),
        sa.Column("ct_study", sa.String(64), index=True),
        *_queue_columns(),
    )
    for column in ("due_at", "state"):
        op.create_index(f"ix_jobs_{column}", "jobs", [column])
    op.create_table(
        "instances",
        sa.Column("id", _Number, primary_key=True),
        sa.Column("job_id", _Number, sa.ForeignKey("jobs.id"), nullable=False, index=True),
        sa.Column("file", sa.String(64), index=True),
        sa.Column("sop_class_uid", sa.Text, nullable=False),
        sa.Column("sop_instance_uid", sa.Text, nullable=False),
        sa.Column("calling_ae_title", sa.Text, nullable=False),
        sa.Column("received_at", sa.Double, nullable=False),
    )
    op.create_table(
        "findings",
        sa.Column("id", _Number, primary_key=True),
        sa.Column("job_id", _Number, sa.ForeignKey("jobs.id"), nullable=False, index=True),
        sa.Column("fingerprint", sa.String(64), nullable=False, unique=True),
        sa.Column("content", sa.JSON, nullable=False),
        sa.Column("basis", sa.JSON),
    )
    op.create_table(
        "outbox",
        sa.Column("id", _Number, primary_key=True),
        sa.Column("job_id", _Number, sa.ForeignKey("jobs.id"), nullable=False, index=True),
        sa.Column("destination", sa.Text, nullable=False),
        sa.Column("file", sa.String(64), index=True),
        sa.Column("sop_class_uid", sa.Text, nullable=False),
        sa.Column("sop_instance_uid", sa.Text, nullable=False),
        *_queue_columns(),
    )
    for column in ("due_at", "state"):
        op.create_index(f"ix_outbox_{column}", "outbox", ["destination", column])
