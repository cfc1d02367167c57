"""The STOW-RS listener."""

import mmap
import re
import tempfile
from email.message import Message
from itertools import pairwise
from typing import BinaryIO, cast

from pydicom import Dataset
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from dicom_node.config import DicomWeb
from dicom_node.ledger.arrivals import Caller
from dicom_node.ledger.identity import Identity
from dicom_node.receive.http import CHALLENGE, address_of, bears
from dicom_node.receive.intake import CANNOT_UNDERSTAND, Intake
from dicom_node.wire.part10 import FileMeta

CALLER = "STOW-RS"  # stands for the calling AE title, in the ledger and in rules
MAX_REQUEST_BYTES = 2 << 30
_OTHER_STUDY = 0xA900
_PIECE = 1 << 20


def stow_app(settings: DicomWeb, intake: Intake) -> Starlette:
    async def store(request: Request) -> Response:
        if not bears(request, settings.token.get_secret_value()):
            return PlainTextResponse("the token is wrong", 401, CHALLENGE)
        kind = Message()
        kind["content-type"] = request.headers.get("content-type", "")
        if kind.get_content_type() != "multipart/related":
            return PlainTextResponse('send multipart/related; type="application/dicom"', 415)
        announced = int(request.headers.get("content-length", 0))
        caller, study = Caller(CALLER, address_of(request)), request.path_params.get("study")
        try:
            with tempfile.TemporaryFile(dir=intake.spool.folder) as body:
                async for chunk in request.stream():
                    if max(announced, body.tell() + len(chunk)) > MAX_REQUEST_BYTES:
                        return PlainTextResponse("a request may hold 2 GiB", 413)
                    body.write(chunk)
                boundary = kind.get_boundary("")
                return await run_in_threadpool(_store_parts, intake, caller, body, boundary, study)
        except (OSError, ClientDisconnect):
            return PlainTextResponse("the request could not be stored: send it again", 503)

    paths = "/dicom-web/studies", "/dicom-web/studies/{study}"
    return Starlette(routes=[Route(path, store, methods=["POST"]) for path in paths])


def _store_parts(
    intake: Intake, caller: Caller, file: BinaryIO, boundary: str, study: str | None
) -> Response:
    file.write(b"\n")  # an empty file cannot be mapped
    file.flush()
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as body:
        found = (x.span() for x in re.finditer(b"--" + re.escape(boundary.encode()), body))
        marks = [(at, end) for at, end in found if not at or body[at - 2 : at] == b"\r\n"]
        if not (boundary and marks and body[marks[-1][1] :][:2] == b"--"):
            return PlainTextResponse("the multipart body is malformed or cut short", 400)
        # A part is its headers, an empty line, its content and a line break.
        spans = [(body.find(b"\r\n\r\n", a[1], b[0]) + 4, b[0] - 2) for a, b in pairwise(marks)]
        outcomes = [_store_part(intake, caller, body, *span, study) for span in spans]
    answer = Dataset()
    answer.ReferencedSOPSequence = [each for each in outcomes if "FailureReason" not in each]
    if failed := [each for each in outcomes if "FailureReason" in each]:
        answer.FailedSOPSequence = failed
    status = 409 if not answer.ReferencedSOPSequence else 202 if failed else 200
    return Response(answer.to_json(), status, media_type="application/dicom+json")


def _store_part(
    intake: Intake, caller: Caller, body: mmap.mmap, start: int, end: int, study: str | None
) -> Dataset:
    outcome, file = Dataset(), cast(BinaryIO, body)
    file.seek(start)
    try:
        meta = FileMeta.read(file)
    except ValueError:  # the other parts are still stored
        outcome.FailureReason = CANNOT_UNDERSTAND
        return outcome
    outcome.ReferencedSOPClassUID, outcome.ReferencedSOPInstanceUID, _ = meta
    pieces = (body[at : min(at + _PIECE, end)] for at in range(file.tell(), end, _PIECE))
    if study and Identity.read(file, meta).study_instance_uid not in (study, ""):
        outcome.FailureReason = _OTHER_STUDY
    elif status := intake.accept(caller, meta, pieces).status:
        outcome.FailureReason = status
    return outcome
