"""The configuration: a TOML file, overridden by `DICOM_NODE_*` environment variables."""

import difflib
import ipaddress
import os
import tomllib
import warnings
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    SecretStr,
    StringConstraints,
    Tag,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError

ENV_PREFIX = "DICOM_NODE_"
Output = Literal["seg", "sr", "summary", "presentation-state"]
SrClass = Literal["comprehensive", "comprehensive-3d", "enhanced"]
Analysis = Literal["cardiothoracic", "covid", "pectus"]
ANALYSES: frozenset[Analysis] = frozenset(get_args(Analysis))
DEFAULT_OUTPUTS: tuple[Output, ...] = ("seg", "sr")


class ConfigError(Exception):
    """The message names the file and the key."""


def _ae_title(title: str) -> str:
    if not (0 < len(title) <= 16 and title.isascii() and title.isprintable()) or "\\" in title:
        raise ValueError("an AE title is 1 to 16 ASCII characters, without a backslash")
    return title


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (Path(info.context or "") / path.expanduser()).absolute()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _keyword(keyword: str) -> str:
    from pydicom.datadict import tag_for_keyword  # slow to import, and seldom needed

    if tag_for_keyword(keyword) is None:
        raise ValueError("not a DICOM keyword, such as StationName")
    return keyword


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dicom-node"


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
AETitle = Annotated[Name, AfterValidator(_ae_title)]
Folder = Annotated[Path, AfterValidator(_beside_the_file)]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)


class Listener(Table):
    ae_title: AETitle = "CHEST_AI"
    host: Name = "127.0.0.1"
    port: int = Field(default=11112, ge=0, le=65535)  # 0 takes any free port
    allowed_callers: tuple[AETitle, ...] = ()
    max_associations: int = Field(default=64, ge=1)

    @model_validator(mode="after")
    def _closed_to_strangers(self) -> Self:
        if not _is_loopback(self.host) and not self.allowed_callers:
            raise ValueError(f'listening on {self.host} needs allowed_callers, such as ["PACS"]')
        return self


class DicomWeb(Table):
    host: Name = "127.0.0.1"
    port: int = Field(ge=0, le=65535)
    token: SecretStr = Field(min_length=16)
    certificate: Folder | None = None
    key: Folder | None = None

    @model_validator(mode="after")
    def _private(self) -> Self:
        if not _is_loopback(self.host) and not self.certificate:
            raise ValueError(f"listening on {self.host} needs a certificate, for TLS")
        return self


class _Recipient(Table):
    name: Name
    outputs: frozenset[Output] = Field(default=frozenset(DEFAULT_OUTPUTS), min_length=1)
    sr_class: SrClass = "comprehensive"


class Destination(_Recipient):
    ae_title: AETitle
    host: Name
    port: int = Field(ge=1, le=65535)


class WebDestination(_Recipient):
    url: Name
    token: SecretStr | None = None
    username: Name | None = None
    password: SecretStr | None = None
    ca_file: Folder | None = None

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
    has_url = "url" in table if isinstance(table, dict) else hasattr(table, "url")
    return "STOW-RS" if has_url else "DIMSE"


AnyDestination = Annotated[
    Annotated[Destination, Tag("DIMSE")] | Annotated[WebDestination, Tag("STOW-RS")],
    Discriminator(_protocol),
]


class Rule(Table):
    """It matches if every condition that it has holds."""

    calling_ae_titles: tuple[AETitle, ...] = ()
    header: dict[Annotated[str, AfterValidator(_keyword)], str] = Field(default_factory=dict)
    older_than_days: int | None = Field(default=None, ge=0)
    analyses: frozenset[Analysis] = ANALYSES
    destinations: tuple[Name, ...] | None = None  # all


class Inference(Table):
    backend: Literal["auto", "tensorrt", "onnxruntime"] = "auto"
    precision: Literal["fp16", "fp32"] = "fp16"
    cache_dir: Folder = Field(default_factory=_user_cache)
    models: tuple[Folder, ...] = ()  # each replaces the shipped model of its name


class Thresholds(Table):
    pa_threshold: float = Field(default=0.50, gt=0, lt=1)
    ap_threshold: float = Field(default=0.58, gt=0, lt=1)

    @model_validator(mode="after")
    def _comparable(self) -> Self:
        if self.pa_threshold > self.ap_threshold:
            raise ValueError("pa_threshold must not be above ap_threshold")
        if any(round(value, 2) != value for value in (self.pa_threshold, self.ap_threshold)):
            raise ValueError("a threshold has at most two decimals, like the CTR as it is printed")
        return self


class Ct(Table):
    quiet_seconds: float = Field(default=3, ge=0, le=86400)
    gap_seconds: float = Field(default=300, ge=0, le=86400)


class Config(Table):
    data_dir: Folder = Path("data")
    keep_days: float = Field(default=7, ge=0)
    workers: int = Field(default_factory=lambda: min(os.cpu_count() or 1, 4), ge=1)
    listener: Listener = Field(default_factory=dict)  # type: ignore[assignment]
    dicomweb: DicomWeb | None = None
    destinations: tuple[AnyDestination, ...] = ()
    rules: tuple[Rule, ...] = ()
    inference: Inference = Field(default_factory=dict)  # type: ignore[assignment]
    cardiothoracic: Thresholds = Thresholds()
    ct: Ct = Ct()

    @model_validator(mode="after")
    def _distinct_destinations(self) -> Self:
        names = {destination.name for destination in self.destinations}
        if len(names) < len(self.destinations):
            raise ValueError("two destinations have the same name")
        for number, rule in enumerate(self.rules, 1):
            if unknown := set(rule.destinations or ()) - names:
                raise ValueError(f"rules.{number}.destinations: none is named {unknown.pop()!r}")
        return self


def load_config(path: Path | None = None) -> Config:
    """With no path: the defaults and the environment."""
    values = _read(path) if path else {}
    for key, value in _environment().items():
        is_table = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if is_table else value
    try:
        return Config.model_validate(values, context=path and path.parent)
    except ValidationError as error:
        problems = "; ".join(_describe(problem) for problem in error.errors())
        raise ConfigError(f"{path or 'the environment'}: {problems}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        if (text := path.read_text(encoding="utf-8-sig")).strip():
            return tomllib.loads(text)
        raise ConfigError(f"{path}: the file is empty; delete it, and `dicom-node init` writes one")
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; `dicom-node init` writes one") from error
    except UnicodeDecodeError as error:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from error


def _environment() -> dict[str, Any]:
    class Settings(Config, BaseSettings):  # type: ignore[misc]
        pass

    # Only a warning: Kubernetes itself sets such variables for a service named dicom-node.
    for name in os.environ:
        key = name.removeprefix(ENV_PREFIX).split("__")[0].lower()
        if name.startswith(ENV_PREFIX) and key not in Config.model_fields:
            warnings.warn(f"{name} is ignored: write {ENV_PREFIX}TABLE__KEY", stacklevel=3)
    try:
        return EnvSettingsSource(Settings, env_prefix=ENV_PREFIX, env_nested_delimiter="__")()
    except SettingsError as error:
        raise ConfigError(f"the environment: {error}; lists are written as JSON") from error


def _describe(problem: ErrorDetails) -> str:
    parts = (part for part in problem["loc"] if part not in ("DIMSE", "STOW-RS", "[key]"))
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in parts)
    if problem["type"] == "extra_forbidden":
        tables: list[type[Table]] = [*Table.__subclasses__(), Destination, WebDestination]
        known = [name for table in tables for name in table.model_fields]
        typed = str(problem["loc"][-1])
        close = (
            "" if typed in known else "".join(difflib.get_close_matches(typed.lower(), known, 1))
        )
        return f"unknown key {key}" + (f" (did you mean {close}?)" if close else "")
    return f"{key}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
