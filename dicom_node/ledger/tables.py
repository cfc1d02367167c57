"""The ledger's tables. Times are seconds since the epoch. A change here needs a migration."""

from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
)


class State(StrEnum):
    WAITING = "waiting"
    ACTIVE = "active"  # leased
    # A job ends as one of these:
    ANALYSED = "analysed"
    DECLINED = "declined"
    DUPLICATE = "duplicate"
    FAILED = "failed"
    # An outbox row ends only as:
    DELIVERED = "delivered"


def _queue_columns() -> list[Column[Any]]:
    return [
        Column("state", String(16), nullable=False),
        Column("due_at", Double),  # when it may next be claimed; null once it is final
        Column("lease", Integer, nullable=False, default=0),  # counts claims; the last one holds
        Column("failures", Integer, nullable=False, default=0),
        Column("reason", Text),
        Column("started_at", Double),
        Column("finished_at", Double),
    ]


metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("study_instance_uid", Text, index=True),  # known once a worker has read a header
    Column("ct_study", String(64), index=True),  # a hash of patient and study; null unless CT
    *_queue_columns(),
    Index("ix_jobs_due_at", "due_at"),
    Index("ix_jobs_state", "state"),
)

instances = Table(
    "instances",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", ForeignKey("jobs.id"), nullable=False, index=True),
    Column("file", String(64), index=True),  # in the spool; null once it has expired
    Column("sop_class_uid", Text, nullable=False),
    Column("sop_instance_uid", Text, nullable=False),
    Column("calling_ae_title", Text, nullable=False),
    Column("received_at", Double, nullable=False),
)

findings = Table(
    "findings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", ForeignKey("jobs.id"), nullable=False, index=True),
    Column("fingerprint", String(64), nullable=False, unique=True),
    Column("content", JSON, nullable=False),
    Column("basis", JSON(none_as_null=True)),  # of a CT: the acquisition, slices and report
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("job_id", ForeignKey("jobs.id"), nullable=False, index=True),
    Column("destination", Text, nullable=False),
    Column("file", String(64)),  # shared by the destinations of one result; null once expired
    Column("sop_class_uid", Text, nullable=False),
    Column("sop_instance_uid", Text, nullable=False),
    *_queue_columns(),
    Index("ix_outbox_due_at", "destination", "due_at"),
    Index("ix_outbox_state", "destination", "state"),
    Index("ix_outbox_file", "file"),
)
