"""The console's pages. They are rendered here, and run no script."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request, Response, UploadFile
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates
from pydantic import BeforeValidator

from dicom_node import __version__, events
from dicom_node.findings import Pattern, Severity
from dicom_node.ledger.tables import State
from dicom_node.operations import confirmations, interventions, studies
from dicom_node.operations.selection import Selection
from dicom_node.operations.status import status_of
from dicom_node.receive.http import address_of, is_same
from dicom_node.web import api
from dicom_node.web.access import READER, SIGN_IN, AsAdmin, Number

router = APIRouter()
_TEMPLATES = Jinja2Templates(Path(__file__).with_name("templates"))
_ACTIONS = {"retry": api.retry, "reanalyse": api.reanalyse, "resend": api.resend}
_LISTED = 100

_Blank = BeforeValidator(lambda value: (value or "").strip() or None)  # an empty field of a form


def render(request: Request, page: str, code: int = 200, /, **values: Any) -> Response:
    values |= {"page": page, "version": __version__, "reader": request.session.get(READER)}
    values["ae_title"] = request.app.state.config.listener.ae_title
    return _TEMPLATES.TemplateResponse(request, f"{page}.html", values, code)


def _see(path: str) -> Response:
    return RedirectResponse(path, 303)


@router.get(SIGN_IN)
def sign_in_form(request: Request) -> Response:
    return render(request, "sign-in")


@router.post(SIGN_IN)
def sign_in(
    request: Request, name: Annotated[str, Form(max_length=64)], token: Annotated[str, Form()]
) -> Response:
    if not is_same(token.strip(), request.app.state.token):
        events.warning("wrong token", caller=address_of(request))
        return render(request, "sign-in", 401, name=name, wrong=True)
    request.session[READER] = "".join(filter(str.isprintable, name)).strip() or "a reader"
    return _see("/")


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    request.session.clear()
    return _see(SIGN_IN)


@router.get("/")
def overview(request: Request, admin: AsAdmin) -> Response:
    latest = studies.find(admin, Selection(), 10)
    mark = admin.config.limits.free_megabytes
    return render(request, "overview", status=status_of(admin), studies=latest, mark=mark)


@router.post("/destinations")
def set_paused(
    admin: AsAdmin, name: Annotated[str, Form()], paused: Annotated[bool, Form()]
) -> Response:
    interventions.set_paused(admin, name, paused=paused)
    return _see("/")


@router.get("/studies")
def search(
    request: Request,
    admin: AsAdmin,
    anything: Annotated[str | None, _Blank] = None,
    since: Annotated[date | None, _Blank] = None,
    until: Annotated[date | None, _Blank] = None,
    state: Annotated[State | None, _Blank] = None,
) -> Response:
    selection = Selection(anything=anything, since=since, until=until, state=state)
    query = urlencode({key: value for key, value in vars(selection).items() if value})
    found = studies.find(admin, selection, _LISTED)
    states = [each for each in State if each != State.ERASED]
    shown = {"studies": found, "is_cut": len(found) == _LISTED, "states": states, "query": query}
    return render(request, "studies", selection=selection, **shown)


@router.get("/studies/{study}")
def show(request: Request, admin: AsAdmin, study: Number) -> Response:
    return render(request, "study", record=api.show(admin, study))


@router.post("/studies/{study}/{action}")
def act(admin: AsAdmin, study: Number, action: Literal["retry", "reanalyse", "resend"]) -> Response:
    _ACTIONS[action](admin, study)
    return _see(f"/studies/{study}")


@router.post("/findings/{finding}/confirmation")
def confirm(
    admin: AsAdmin,
    finding: Number,
    cardiomegaly: Annotated[bool | None, Form()] = None,
    covid: Annotated[Pattern | None, Form()] = None,
    pectus: Annotated[Severity | None, Form()] = None,
) -> Response:
    confirmation = confirmations.Confirmation(cardiomegaly, covid, pectus)
    return _see(f"/studies/{confirmations.confirm(admin, finding, confirmation)}")


@router.get("/upload")
def upload_form(request: Request) -> Response:
    return render(request, "upload", megabytes=request.app.state.config.limits.object_megabytes)


@router.post("/upload")
def upload(request: Request, admin: AsAdmin, file: UploadFile) -> Response:
    return _see(f"/studies/{api.upload(request, admin, file).study}")
