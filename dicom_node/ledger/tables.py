"""The ledger's tables. Times are seconds since the epoch. A change here needs a migration."""

from enum import IntEnum, StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    select,
)

VERSION = "0002"  # the last migration


class State(StrEnum):
    """Of a job or a delivery. The more of an admin's attention one needs, the earlier it stands."""

    FAILED = "failed"  # a job
    TO_WITHDRAW = "to_withdraw"  # it is, or may be, at a destination where it should not stay
    ACTIVE = "active"  # leased
    WAITING = "waiting"
    COMMITTING = "committing"  # stored, and the destination has yet to commit to it
    HELD = "held"
    DELIVERED = "delivered"
    WITHDRAWN = "withdrawn"
    CANCELLED = "cancelled"
    # Only of jobs:
    ANALYSED = "analysed"
    DUPLICATE = "duplicate"
    DECLINED = "declined"
    ERASED = "erased"


class Lane(IntEnum):
    """Jobs are taken in this order."""

    RADIOGRAPH = 0
    CT = 1
    UPLOAD = 2  # gets no DICOM results
    PULLED = 3  # its results are held


LIVE = Lane.RADIOGRAPH, Lane.CT


class Standing(StrEnum):
    """Of findings."""

    CURRENT = "current"
    REPLACED = "replaced"  # by a later analysis
    CORRECTED = "corrected"  # the image came again under another identity
    REJECTED = "rejected"  # the PACS has rejected the image
    WITHDRAWN = "withdrawn"  # by an admin


def unindexed(text: Column[Any]) -> ColumnElement[Any]:
    """For a condition that most rows meet, whose index SQLite would yet prefer to a better one."""
    return text.concat("")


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


_Number = BigInteger().with_variant(Integer, "sqlite")
metadata = MetaData()

# The only table that says who a patient is. A study has a row for each identity it came under.
studies = Table(
    "studies",
    metadata,
    Column("id", _Number, primary_key=True),
    Column("key", String(64), unique=True),  # a hash of the identity; null once erased
    Column("study_instance_uid", Text, index=True),
    Column("patient_id", Text, index=True),
    Column("patient_name", Text),
    Column("accession_number", Text, index=True),
    Column("study_date", String(10), index=True),  # ISO 8601
    Column("received_at", Double, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", _Number, primary_key=True),
    Column("study_id", ForeignKey("studies.id"), index=True),
    Column("ct_study", String(64), index=True),  # a hash of patient and study; null unless CT
    Column("lane", Integer, nullable=False, server_default="0"),
    Column("again", Boolean, nullable=False, server_default="0"),  # even if it was reported
    Column("suspects", JSON(none_as_null=True)),  # the analysis in hand at each failure
    Column("holds_files", Boolean, nullable=False, server_default="0"),
    *_queue_columns(),
    Index("ix_jobs_state", "state"),
    Index("ix_jobs_holds_files", "holds_files", "finished_at"),
)
_unfinished = jobs.c.due_at.is_not(None)
Index(
    "ix_jobs_due",
    jobs.c.lane,
    jobs.c.due_at,
    sqlite_where=_unfinished,
    postgresql_where=_unfinished,
)

instances = Table(
    "instances",
    metadata,
    Column("id", _Number, primary_key=True),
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
    Column("id", _Number, primary_key=True),
    Column("job_id", ForeignKey("jobs.id"), nullable=False, index=True),
    Column("fingerprint", String(64), nullable=False, unique=True),
    Column("content", JSON, nullable=False),
    Column("basis", JSON(none_as_null=True)),  # of a CT: the acquisition, slices and report
    Column("standing", String(16), nullable=False, server_default="current"),
    Column("source_uid", Text),  # of the radiograph, or of the CT's series
    Column("likeness", String(64), index=True),  # the same under any patient's name
    Column("latest_job", _Number),  # that brought this image
    Column("confirmed", JSON(none_as_null=True)),  # by a reader
)

pictures = Table(
    "pictures",
    metadata,
    Column("finding_id", ForeignKey("findings.id"), primary_key=True),
    Column("name", Text, primary_key=True),
    Column("file", String(64), nullable=False, index=True),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", _Number, primary_key=True),
    Column("job_id", ForeignKey("jobs.id"), nullable=False, index=True),
    Column("finding_id", ForeignKey("findings.id"), index=True),  # null for a rejection note
    Column("destination", Text, nullable=False),
    Column("file", String(64)),  # shared by the destinations of one result; null once expired
    Column("sop_class_uid", Text, nullable=False),
    Column("sop_instance_uid", Text, nullable=False),
    Column("series_instance_uid", Text),
    Column("offers", Integer, nullable=False, server_default="0"),  # that were not refused
    Column("transaction_uid", Text, index=True),  # of storage commitment
    *_queue_columns(),
    Index("ix_outbox_due_at", "destination", "due_at"),
    Index("ix_outbox_state", "state", "destination"),
    Index("ix_outbox_file", "file"),
)

destinations = Table(
    "destinations",
    metadata,
    Column("name", Text, primary_key=True),
    Column("paused", Boolean, nullable=False, server_default="0"),
    Column("problem", Text),
)

# The images and series that rejection notes have named.
rejections = Table(
    "rejections",
    metadata,
    Column("study_instance_uid", Text, primary_key=True),
    Column("uid", Text, primary_key=True),
)

# The studies that a C-MOVE is bringing.
pulls = Table(
    "pulls",
    metadata,
    Column("study_instance_uid", Text, primary_key=True),
    Column("until", Double, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("id", _Number, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("study_id", ForeignKey("studies.id"), index=True),
    Column("job_id", ForeignKey("jobs.id")),
    Column("detail", Text),
)

# Running totals, so that `status` and the metrics need not count the rows of years.
tallies = Table(
    "tallies",
    metadata,
    Column("name", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("amount", Double, nullable=False),
)

# A column for a query on jobs: the UID of one of the job's instances.
instance_of_job = (
    select(instances.c.sop_instance_uid).where(instances.c.job_id == jobs.c.id).limit(1)
).scalar_subquery()
