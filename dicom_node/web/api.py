"""The JSON API."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Query, Request, Response, UploadFile
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST

from dicom_node.operations import confirmations, interventions, studies, uploads, withdrawal
from dicom_node.operations.audit_trail import Event, read_audit
from dicom_node.operations.export import export_findings
from dicom_node.operations.metrics import render_metrics
from dicom_node.operations.selection import Selection
from dicom_node.operations.status import Status, status_of
from dicom_node.web.access import AsAdmin, Number

# The gate checks the token. This only tells OpenAPI of it.
router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
monitoring = APIRouter()

Selected = Annotated[Selection, Depends()]
Limit = Annotated[int, Query(ge=1, le=10_000)]


@dataclass(frozen=True)
class Done:
    count: int


@dataclass(frozen=True)
class Uploaded:
    study: int


def only(study: int) -> Selection:
    return Selection(study=str(study))


@monitoring.get("/healthz")
def health(admin: AsAdmin) -> dict[str, str]:
    """Whether the node answers and can read its ledger. It needs no token."""
    admin.ledger.version()
    return {"status": "ok"}


@monitoring.get("/metrics", response_class=Response)
def metrics(admin: AsAdmin) -> Response:
    return Response(render_metrics(admin), media_type=CONTENT_TYPE_LATEST)


@router.get("/status")
def status(admin: AsAdmin) -> Status:
    return status_of(admin)


@router.get("/studies")
def find(admin: AsAdmin, selection: Selected, limit: Limit = 50) -> list[studies.Study]:
    """The latest first."""
    return studies.find(admin, selection, limit)


@router.get("/studies/{study}")
def show(admin: AsAdmin, study: Number) -> studies.StudyRecord:
    return studies.show(admin, only(study))[0]


@router.post("/studies/{study}/retry")
def retry(admin: AsAdmin, study: Number) -> Done:
    return Done(interventions.retry(admin, only(study)))


@router.post("/studies/{study}/reanalyse")
def reanalyse(admin: AsAdmin, study: Number) -> Done:
    return Done(interventions.reanalyse(admin, only(study)))


@router.post("/studies/{study}/resend")
def resend(admin: AsAdmin, study: Number) -> Done:
    return Done(interventions.resend(admin, only(study)))


@router.post("/studies/{study}/withdraw")
def withdraw(admin: AsAdmin, study: Number) -> list[withdrawal.Withdrawal]:
    return withdrawal.withdraw(admin, only(study))


@router.delete("/studies/{study}")
def erase(admin: AsAdmin, study: Number) -> Done:
    return Done(interventions.erase(admin, only(study)))


@router.put("/destinations/{name:path}/paused")
def set_paused(admin: AsAdmin, name: str, paused: bool) -> Done:
    return Done(len(interventions.set_paused(admin, name, paused=paused)))


@router.post("/uploads", status_code=202)
def upload(request: Request, admin: AsAdmin, file: UploadFile) -> Uploaded:
    """DICOM, PNG, JPEG, or a ZIP of one study. Nothing of it is sent to a destination."""
    return Uploaded(uploads.upload(admin, request.app.state.intake, file.file))


@router.get("/findings/{finding}/pictures/{name}", response_class=Response)
def picture(admin: AsAdmin, finding: Number, name: str) -> Response:
    data = studies.picture(admin, finding, name)
    return Response(data, media_type="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


@router.put("/findings/{finding}/confirmation", status_code=204)
def confirm(admin: AsAdmin, finding: Number, confirmation: confirmations.Confirmation) -> None:
    confirmations.confirm(admin, finding, confirmation)


@router.get("/withdrawals")
def awaiting_withdrawal(admin: AsAdmin) -> list[withdrawal.Withdrawal]:
    return withdrawal.listed(admin, Selection())


@router.get("/audit")
def audit(admin: AsAdmin, since: date | None = None, limit: Limit = 50) -> list[Event]:
    return read_audit(admin, Selection(), since, limit)


@router.get("/export/findings.csv", response_class=Response)
def findings_csv(admin: AsAdmin, selection: Selected) -> Response:
    file = tempfile.TemporaryFile(dir=admin.ledger.spool.folder)  # noqa: SIM115
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    export_findings(admin, selection, text)
    return _download(text.detach(), "findings.csv", "text/csv")


@router.get("/export/training.zip", response_class=Response)
def training_zip(admin: AsAdmin) -> Response:
    """The confirmed cases, with their manifests."""
    with tempfile.TemporaryDirectory(dir=admin.config.data_dir) as folder:
        confirmations.export_training(admin, cases := Path(folder, "training"))
        archive = Path(shutil.make_archive(str(cases), "zip", cases))
        return _download(archive.open("rb"), archive.name, "application/zip")


def _download(file: IO[bytes], name: str, kind: str) -> Response:
    def pieces() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while piece := file.read(1 << 20):
                yield piece

    attachment = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(pieces(), headers=attachment, media_type=kind)
