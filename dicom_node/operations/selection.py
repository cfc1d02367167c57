"""Which studies an admin means."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Connection, Select, or_, select, union

from dicom_node.ledger.tables import State, jobs, outbox, studies, unindexed
from dicom_node.operations.admin import CannotDo, NotFound


@dataclass(frozen=True)
class Selection:
    """All of the conditions that are given must hold. Text is matched exactly."""

    accession: str | None = None
    patient: str | None = None  # the ID
    study: str | None = None  # the node's number for it, or its UID
    anything: str | None = None  # an accession number, a patient's ID or a study's UID
    since: date | None = None  # on Study Date
    until: date | None = None
    state: State | None = None  # of any of its jobs or deliveries

    def __post_init__(self) -> None:
        # An unset variable in a script must not come to mean every study.
        texts = self.accession, self.patient, self.study, self.anything
        if any(text is not None and not (text.strip() and text.isprintable()) for text in texts):
            raise CannotDo("an accession number, patient ID or study is empty or not text")

    @property
    def is_everything(self) -> bool:
        return self == Selection()

    def query(self) -> Select[int]:
        c = studies.c
        query = select(c.id).where(unindexed(c.key).is_not(None))
        for column, value in ((c.accession_number, self.accession), (c.patient_id, self.patient)):
            query = query if value is None else query.where(column == value.strip())
        if study := (self.study or "").strip():
            is_number = study.isascii() and study.isdigit() and len(study) < 19
            query = query.where(c.id == int(study) if is_number else c.study_instance_uid == study)
        if self.anything:
            columns = c.accession_number, c.patient_id, c.study_instance_uid
            query = query.where(or_(*(column == self.anything.strip() for column in columns)))
        if self.since:
            query = query.where(c.study_date >= self.since.isoformat())
        if self.until:
            query = query.where(c.study_date <= self.until.isoformat())
        if self.state:
            of_jobs = select(jobs.c.study_id).filter_by(state=self.state)
            delivering = select(outbox.c.job_id).filter_by(state=self.state)
            of_results = select(jobs.c.study_id).where(jobs.c.id.in_(delivering))
            query = query.where(c.id.in_(union(of_jobs, of_results)))
        return query

    def numbers(self, connection: Connection) -> list[int]:
        """For a change, which must name its studies."""
        if self.is_everything:
            raise CannotDo("name the studies: by accession number, patient ID or study")
        if found := list(connection.scalars(self.query().order_by(studies.c.id))):
            return found
        raise NotFound("no study matches")
