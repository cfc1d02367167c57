"""Outbound STOW-RS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from dicomweb_client import DICOMwebClient
from pydicom import dcmread
from urllib3.exceptions import MaxRetryError

from dicom_node.config import WebDestination
from dicom_node.peers.link import Refused, Unanswered, Unreachable

_SECONDS = 10, 60  # to connect, and to answer


class WebLink:
    def __init__(self, peer: WebDestination, session: requests.Session) -> None:
        self._url, self._session = peer.url, session
        self._client = DICOMwebClient(peer.url, session, chunk_size=1 << 40, timeout=_SECONDS)
        self._client.set_http_retry_params(retry=False)  # the outbox does that

    def is_open(self) -> bool:
        return True

    def store(self, path: Path) -> str | None:
        dataset = dcmread(path)
        try:
            answer = self._client.store_instances([dataset])
        except requests.HTTPError as error:
            status = error.response.status_code if error.response is not None else "an error"
            raise Refused(f"the destination answered HTTP {status}") from error
        except (requests.RequestException, ValueError) as error:
            kind = Unreachable if _never_connected(error) else Unanswered
            raise kind(f"{self._url} cannot be reached: {type(error).__name__}") from error
        # A proxy's login page is a success too, to HTTP.
        stored = answer.get("ReferencedSOPSequence") or []
        if not any(x.get("ReferencedSOPInstanceUID") == dataset.SOPInstanceUID for x in stored):
            raise Refused("the destination's answer does not list the object as stored")
        warning = stored[0].get("WarningReason")
        return f"the destination warned with 0x{warning:04X}" if warning else None

    def echo(self) -> None:
        """STOW-RS has no echo. A store of nothing shows whether we would be let in."""
        empty = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=x'}
        try:
            answer = self._session.post(
                f"{self._url.rstrip('/')}/studies", b"--x--", headers=empty, timeout=_SECONDS
            )
        except requests.RequestException as error:
            raise Unreachable(f"{self._url} cannot be reached: {type(error).__name__}") from error
        if answer.status_code in (401, 403, 404, 405) or answer.status_code > 500:
            raise Refused(f"the destination answered HTTP {answer.status_code}")


def _never_connected(error: Exception) -> bool:
    gave_up = bool(error.args) and isinstance(error.args[0], MaxRetryError)
    return gave_up or isinstance(error, requests.TooManyRedirects)


@contextmanager
def connect(peer: WebDestination) -> Iterator[WebLink]:
    with requests.Session() as session:
        # Neither a proxy in the environment nor a redirect may lead to a host that is not named.
        session.trust_env, session.max_redirects = False, 0
        session.verify = str(peer.ca_file) if peer.ca_file else True
        session.headers["Accept"] = "application/dicom+json"
        if peer.token:
            session.headers["Authorization"] = f"Bearer {peer.token.get_secret_value()}"
        elif peer.username and peer.password:
            session.auth = peer.username, peer.password.get_secret_value()
        yield WebLink(peer, session)
