"""The STOW-RS listener."""

import secrets
import socket
import threading
from io import BytesIO

import uvicorn
from pydicom import Dataset, dcmread
from requests_toolbelt.multipart.decoder import MultipartDecoder
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from dicom_node.config import DicomWeb
from dicom_node.ledger.arrivals import Arrival
from dicom_node.receive.intake import Intake

CALLER = "STOW-RS"  # stands for the calling AE title, in the ledger and in rules
MAX_REQUEST_BYTES = 2 << 30
_OUT_OF_RESOURCES, _CANNOT_UNDERSTAND, _OTHER_STUDY = 0xA700, 0xC000, 0xA900


class StowReceiver:
    """Listens from construction, which raises `OSError` if the port cannot be had, until `stop`."""

    def __init__(self, settings: DicomWeb, intake: Intake) -> None:
        self._token, self._intake = settings.token, intake
        paths = "/dicom-web/studies", "/dicom-web/studies/{study}"
        app = Starlette(routes=[Route(path, self._store, methods=["POST"]) for path in paths])
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            timeout_graceful_shutdown=2,
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
        )
        config.load()
        listening = socket.create_server((settings.host, settings.port))
        self.port: int = listening.getsockname()[1]
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listening],), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    async def _store(self, request: Request) -> Response:
        expected = f"Bearer {self._token.get_secret_value()}".encode()
        if not secrets.compare_digest(request.headers.get("authorization", "").encode(), expected):
            return PlainTextResponse("the token is wrong", 401, {"WWW-Authenticate": "Bearer"})
        kind = request.headers.get("content-type", "")
        if not kind.lower().startswith("multipart/related"):
            return PlainTextResponse('send multipart/related; type="application/dicom"', 415)
        body, announced = bytearray(), int(request.headers.get("content-length", 0))
        async for chunk in request.stream():
            body += chunk
            if max(announced, len(body)) > MAX_REQUEST_BYTES:
                return PlainTextResponse(f"a request may hold {MAX_REQUEST_BYTES} bytes", 413)
        study = request.path_params.get("study")
        return await run_in_threadpool(self._store_parts, bytes(body), kind, study)

    def _store_parts(self, body: bytes, kind: str, study: str | None) -> Response:
        try:
            # The decoder would take a part that was cut short, and trips over a preamble.
            decoder = MultipartDecoder(b"", kind)
            delimiter = b"--" + decoder.boundary
            whole = body[body.index(delimiter) : body.rindex(delimiter + b"--")] + delimiter + b"--"
            parts = MultipartDecoder(whole, kind).parts
        except Exception:  # the decoder raises many kinds
            return PlainTextResponse("the multipart body is malformed or cut short", 400)
        outcomes = [self._store_part(part.content, study) for part in parts]
        answer = Dataset()
        answer.ReferencedSOPSequence = [each for each in outcomes if "FailureReason" not in each]
        if failed := [each for each in outcomes if "FailureReason" in each]:
            answer.FailedSOPSequence = failed
        status = 409 if not answer.ReferencedSOPSequence else 202 if failed else 200
        return Response(answer.to_json(), status, media_type="application/dicom+json")

    def _store_part(self, data: bytes, study: str | None) -> Dataset:
        outcome = Dataset()
        try:
            header = dcmread(BytesIO(data), stop_before_pixels=True)
            outcome.ReferencedSOPClassUID = sop_class = str(header.SOPClassUID)
            outcome.ReferencedSOPInstanceUID = sop_instance = str(header.SOPInstanceUID)
            if study not in (None, header.get("StudyInstanceUID")):
                outcome.FailureReason = _OTHER_STUDY
                return outcome
        except Exception:  # whatever is wrong with it, the other parts are still stored
            outcome.FailureReason = _CANNOT_UNDERSTAND
            return outcome
        if not self._intake.accept(
            Arrival(sop_class, sop_instance, CALLER), [data], lambda: header
        ):
            outcome.FailureReason = _OUT_OF_RESOURCES
        return outcome
