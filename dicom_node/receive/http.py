"""What the STOW-RS listener and the console share: a server in a thread, and the token check."""

import secrets
import threading

import uvicorn
from starlette.requests import Request
from starlette.types import ASGIApp

from dicom_node.config import Http
from dicom_node.wire.transport import listening_socket

CHALLENGE = {"WWW-Authenticate": "Bearer"}


class HttpServer:
    """Listens from construction, which raises `OSError` if it cannot, until `stop`."""

    def __init__(self, settings: Http, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,  # a query can hold a patient's ID
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
            ssl_certfile=settings.certificate,
            ssl_keyfile=settings.key,
        )
        config.load()
        listening = listening_socket(settings.host, settings.port)
        self.port: int = listening.getsockname()[1]
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listening],), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()


def bears(request: Request, token: str) -> bool:
    return is_same(request.headers.get("authorization", ""), f"Bearer {token}")


def is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""
