"""The tables that say whom the node listens to, and whom it calls."""

import ipaddress
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import Discriminator, Field, IPvAnyNetwork, SecretStr, Tag, model_validator

from dicom_node.config.values import AETitle, Name, Place, Table

Output = Literal["seg", "sr", "summary", "presentation-state"]
SrClass = Literal["comprehensive", "comprehensive-3d", "enhanced"]
DEFAULT_OUTPUTS: tuple[Output, ...] = ("seg", "sr")
PROTOCOLS = "DIMSE", "STOW-RS"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Certified(Table):
    certificate: Place | None = None
    key: Place | None = None  # unless it is in the certificate's file


class Listener(_Certified):
    ae_title: AETitle = "CHEST_AI"
    host: Name = "127.0.0.1"
    port: int = Field(default=11112, ge=0, le=65535)  # 0 takes any free port
    allowed_callers: tuple[AETitle, ...] = ()
    allowed_addresses: tuple[IPvAnyNetwork, ...] = ()
    max_associations: int = Field(default=64, ge=1)
    ca_file: Place | None = None

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not _is_loopback(self.host) and not self.allowed_callers:
            raise ValueError(f'listening on {self.host} needs allowed_callers, such as ["PACS"]')
        if (self.certificate or self.key or self.ca_file) and not (
            self.certificate and self.ca_file
        ):
            raise ValueError("TLS needs both our certificate and ca_file, which signs the callers'")
        return self


class Http(_Certified):
    host: Name = "127.0.0.1"
    port: int = Field(ge=0, le=65535)

    @model_validator(mode="after")
    def _private(self) -> Self:
        if not _is_loopback(self.host) and not self.certificate:
            raise ValueError(f"listening on {self.host} needs a certificate, for TLS")
        return self

    def url(self, port: int) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{port}"


class DicomWeb(Http):
    token: SecretStr = Field(min_length=16)


class Web(Http):
    token: SecretStr | None = Field(default=None, min_length=16)  # by default the node makes one


class _Recipient(Table):
    name: Name
    outputs: frozenset[Output] = Field(default=frozenset(DEFAULT_OUTPUTS), min_length=1)
    sr_class: SrClass = "comprehensive"
    rejection_notes: bool = False
    ca_file: Place | None = None


class Destination(_Recipient, _Certified):
    ae_title: AETitle
    host: Name
    port: int = Field(ge=1, le=65535)
    commitment: bool = False
    commitment_seconds: float = Field(default=600, gt=0, le=7 * 86400)

    @model_validator(mode="after")
    def _verified(self) -> Self:
        if (self.certificate or self.key) and not self.ca_file:
            raise ValueError("TLS needs ca_file, which signs the destination's certificate")
        return self


class WebDestination(_Recipient):
    url: Name
    token: SecretStr | None = None
    username: Name | None = None
    password: SecretStr | None = None

    @model_validator(mode="after")
    def _private(self) -> Self:
        parts = urlsplit(self.url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise ValueError('url is like "https://pacs.example/dicom-web", with no password in it')
        if parts.scheme == "http" and not _is_loopback(parts.hostname):
            raise ValueError("url must be https, unless it is on this machine")
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        return self


def _protocol(table: Any) -> str:
    return PROTOCOLS["url" in table if isinstance(table, dict) else hasattr(table, "url")]


AnyDestination = Annotated[
    Annotated[Destination, Tag(PROTOCOLS[0])] | Annotated[WebDestination, Tag(PROTOCOLS[1])],
    Discriminator(_protocol),
]
