"""One job, from its spooled files to its commit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from pydicom import Dataset

from dicom_node.config import Config
from dicom_node.findings import Declined, Unreadable
from dicom_node.ledger.jobs import Ending, Job, Jobs
from dicom_node.ledger.tables import State
from dicom_node.pipeline import Pipeline, Unreferable, check_has_no_twin, read_dicom
from dicom_node.sop_classes import FOR_PRESENTATION, FOR_PROCESSING
from dicom_node.work.ct_study import examine_study
from dicom_node.work.reports import refusal, report_of
from dicom_node.work.rules import route_of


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
            if dataset.get("SOPClassUID") == FOR_PROCESSING:
                check_has_no_twin(dataset, self._presented(study))
            route = route_of(dataset, received, self.config)
            examination = self.pipeline.examine(dataset, route.analyses)
            return Ending(study, [report_of(examination, route.destinations)])
        except (Declined, Unreadable, Unreferable) as problem:
            return refusal(Ending(study), problem)

    def _presented(self, study: str | None) -> Iterator[Dataset]:
        for each in self.jobs.others(FOR_PRESENTATION, study):
            with suppress(Unreadable):
                yield read_dicom(each.path, pixels=False)
