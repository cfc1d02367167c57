"""The application, and how it answers when something cannot be done."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import DBAPIError
from starlette.middleware.sessions import SessionMiddleware

from dicom_node import __version__
from dicom_node.config import Config
from dicom_node.ledger.database import Ledger
from dicom_node.operations.admin import CannotDo, NotFound
from dicom_node.operations.token import token_of
from dicom_node.receive.intake import Intake
from dicom_node.web import api, pages
from dicom_node.web.access import Gate, is_for_a_program

_SESSION_SECONDS = 12 * 3600


def console_app(config: Config, ledger: Ledger, intake: Intake) -> FastAPI:
    assert config.web
    # The interactive documentation would load its scripts from a CDN.
    no_pages = {"docs_url": None, "redoc_url": None, "openapi_url": "/api/openapi.json"}
    app = FastAPI(title="dicom-node", version=__version__, **no_pages)  # type: ignore[arg-type]
    state = app.state
    state.config, state.ledger, state.intake = config, ledger, intake
    state.token = token_of(config, create=True)
    app.include_router(api.router)
    app.include_router(api.monitoring)
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(Gate, token=state.token, most_bytes=config.limits.object_megabytes << 20)
    app.add_middleware(
        SessionMiddleware,
        secret_key=state.token,
        session_cookie=f"dicom-node-{config.web.port}",
        max_age=_SESSION_SECONDS,
        same_site="strict",
        https_only=bool(config.web.certificate),
    )
    for kind in (CannotDo, DBAPIError, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    status, reason = 404 if isinstance(error, NotFound) else 409, str(error)
    if isinstance(error, DBAPIError):
        status, reason = 503, "the ledger cannot be used at present"
    elif isinstance(error, RequestValidationError):
        status, reason = 422, "; ".join(f"{x['loc'][-1]}: {x['msg']}" for x in error.errors())
    if is_for_a_program(request):
        return JSONResponse({"detail": reason}, status)
    return pages.render(request, "problem", status, reason=reason)
