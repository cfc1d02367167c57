"""One job, from its spooled files to its commit."""

from dataclasses import dataclass

from dicom_node.config import Config
from dicom_node.findings import Declined, Unreadable
from dicom_node.ledger.jobs import Ending, Job, Jobs
from dicom_node.ledger.tables import State
from dicom_node.pipeline import Pipeline, Unreferable, read_dicom
from dicom_node.work.ct_study import examine_study
from dicom_node.work.reports import refusal, report_of


@dataclass(frozen=True)
class JobRunner:
    jobs: Jobs
    pipeline: Pipeline
    config: Config

    def run(self, job: Job) -> str:
        """Returns how it ended, for the log. Whatever this raises is worth another try."""
        if job.ct_study:
            ending = examine_study(job, self.jobs, self.pipeline, self.config)
        else:
            ending = self._examine_object(job)
        state = self.jobs.end(job, ending)
        return f"{state}: {ending.reason}" if state in (State.DECLINED, State.FAILED) else state

    def _examine_object(self, job: Job) -> Ending:
        (received,), study = self.jobs.received(job), None
        try:
            dataset = read_dicom(received.path)
            study = str(dataset.get("StudyInstanceUID") or "") or None
            return Ending(study, [report_of(self.pipeline.examine(dataset), self.config)])
        except (Declined, Unreadable, Unreferable) as problem:
            return refusal(Ending(study), problem)
