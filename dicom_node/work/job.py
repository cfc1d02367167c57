"""One job, from its spooled file to its commit."""

from dataclasses import dataclass

from pydicom import Dataset

from dicom_node.config import Destination
from dicom_node.findings import Declined, Unreadable
from dicom_node.ledger.jobs import Job, Jobs
from dicom_node.ledger.tables import State
from dicom_node.pipeline import Pipeline, Unreferable, read_dicom


@dataclass(frozen=True)
class JobRunner:
    jobs: Jobs
    pipeline: Pipeline
    destinations: tuple[Destination, ...]

    def run(self, job: Job) -> str:
        """Returns how it ended, for the log. Whatever this raises is worth another try."""
        study = None
        try:
            dataset = read_dicom(job.path)
            study = str(dataset.get("StudyInstanceUID") or "") or None
            return self._report(job, dataset, study)
        except (Declined, Unreadable, Unreferable) as reason:
            state = State.DECLINED if isinstance(reason, Declined) else State.FAILED
            self.jobs.close(job, study, state, str(reason))
            return f"{state}: {reason}"

    def _report(self, job: Job, dataset: Dataset, study: str | None) -> State:
        examination = self.pipeline.examine(dataset)
        wanted = {output for destination in self.destinations for output in destination.outputs}
        addressed = {
            result: [each.name for each in self.destinations if output in each.outputs]
            for output, result in examination.results(wanted).items()
        }
        content = examination.findings.as_json()
        return self.jobs.report(job, study, examination.fingerprint, content, addressed)
