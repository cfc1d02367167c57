"""Who gets in: a program with the token, or a browser that has signed in with it."""

from typing import Annotated

from fastapi import Depends, Path, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dicom_node.operations.admin import Admin
from dicom_node.receive.http import CHALLENGE, address_of, bears

SIGN_IN, READER = "/sign-in", "reader"
_FORM_BYTES = 1 << 16
_UPLOADS = "/upload", "/api/uploads"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src 'self'; style-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Gate:
    """Before any route, so that none can be forgotten and no stranger's body is read."""

    def __init__(self, app: ASGIApp, token: str, most_bytes: int) -> None:
        self._app, self._token, self._most_bytes = app, token, most_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "http":
            await (self._refusal(Request(scope)) or self._app)(scope, receive, guarded)

    def _refusal(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        is_open = path in (SIGN_IN, "/healthz") or path.startswith("/static/")
        if not (is_open or READER in request.session or bears(request, self._token)):
            if is_for_a_program(request):
                return _problem(401, "the token is wrong: see `dicom-node token`")
            return RedirectResponse(SIGN_IN, 303)
        # A cookie is sent from other ports of the same host too.
        origin = headers.get("origin", "").partition("://")[2] if "origin" in headers else None
        if request.method not in ("GET", "HEAD") and origin not in (None, headers.get("host")):
            return _problem(403, "the request comes from another site")
        if "transfer-encoding" in headers:
            return _problem(411, "send a Content-Length")
        most = self._most_bytes if path in _UPLOADS else _FORM_BYTES
        if int(headers.get("content-length", 0)) > most:
            return _problem(413, f"the request is past the limit of {most:,} bytes")
        return None


def is_for_a_program(request: Request) -> bool:
    return bool(request.scope["path"].startswith(("/api/", "/metrics", "/healthz")))


def _problem(status: int, reason: str) -> Response:
    return JSONResponse({"detail": reason}, status, CHALLENGE if status == 401 else None)


async def _admin(request: Request) -> Admin:
    who = f"{request.session.get(READER, 'the API')} at {address_of(request)}"
    return Admin(request.app.state.config, request.app.state.ledger, who)


AsAdmin = Annotated[Admin, Depends(_admin)]
Number = Annotated[int, Path(ge=1, lt=1 << 59)]
