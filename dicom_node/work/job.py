"""One job, from its spooled files to its commit. Every kind of worker runs this."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from pydicom import Dataset

from dicom_node.config import Config
from dicom_node.findings import Declined, Unreadable
from dicom_node.ledger.jobs import Ending, Jobs
from dicom_node.ledger.reports import Job
from dicom_node.pipeline import Choice, Pipeline, Unreferable, check_has_no_twin, read_dicom
from dicom_node.sop_classes import FOR_PRESENTATION, FOR_PROCESSING
from dicom_node.work.ct_study import examine_study
from dicom_node.work.reports import refusal, report_of
from dicom_node.work.rules import route_of

_MOST_SUSPICIONS = 3


@dataclass(frozen=True)
class JobRunner:
    jobs: Jobs
    pipeline: Pipeline
    config: Config
    entering: Callable[[str], None]  # is told of each analysis as it starts

    def run(self, job: Job) -> tuple[str, str | None]:
        """Returns its state and the reason. Whatever this raises is worth another try."""
        given_up = {x for x in job.suspects if job.suspects.count(x) >= _MOST_SUSPICIONS}
        choice = Choice(None, given_up, self.entering)
        if job.ct_study:
            ending = examine_study(job, self.jobs, self.pipeline, self.config, choice)
        else:
            ending = self._examine_object(job, choice)
        return self.jobs.end(job, ending)

    def _examine_object(self, job: Job, choice: Choice) -> Ending:
        (received,) = self.jobs.received(job)
        try:
            dataset = read_dicom(received.path)
            if dataset.get("SOPClassUID") == FOR_PROCESSING:
                check_has_no_twin(dataset, self._presented(job))
            route = route_of(dataset, received, self.config, job.lane)
            examination = self.pipeline.examine(dataset, replace(choice, names=route.analyses))
            replaces = self.jobs.results_on(job, examination.source_uid) if job.again else []
            return Ending([report_of(examination, route, self.config, replaces)])
        except (Declined, Unreadable, Unreferable) as problem:
            return refusal(Ending(), problem)

    def _presented(self, job: Job) -> Iterator[Dataset]:
        for each in self.jobs.beside(job, FOR_PRESENTATION):
            with suppress(Unreadable):
                yield read_dicom(each.path, pixels=False)
