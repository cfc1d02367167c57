"""The whole configuration, and the tables that say how the node works."""

import os
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, SecretStr, ValidationInfo, field_validator, model_validator

from dicom_node.config.network import AnyDestination, DicomWeb, Listener, Web
from dicom_node.config.values import AETitle, AnalysisName, Keyword, Name, Place, Table

_SCHEMES = {
    "database_url": ("postgresql://", "postgresql+psycopg://"),
    "broker_url": ("redis://", "rediss://", "amqp://", "amqps://"),
}


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "dicom-node"


class Rule(Table):
    """It matches if every condition that it has holds."""

    calling_ae_titles: tuple[AETitle, ...] = ()
    header: dict[Keyword, str] = Field(default_factory=dict)
    older_than_days: int | None = Field(default=None, ge=0)
    analyses: frozenset[AnalysisName] | None = None  # all
    destinations: tuple[Name, ...] | None = None  # all


class Inference(Table):
    backend: Literal["auto", "tensorrt", "onnxruntime"] = "auto"
    precision: Literal["fp16", "fp32"] = "fp16"
    cache_dir: Place = Field(default_factory=_user_cache)
    models: tuple[Place, ...] = ()  # each replaces the shipped model of its name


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


class Limits(Table):
    object_megabytes: int = Field(default=2048, ge=1)
    slices: int = Field(default=20_000, ge=1)  # of a study
    job_seconds: float = Field(default=120, gt=0, le=86400)
    free_megabytes: int = Field(default=500, ge=0)


class Cluster(Table):
    database_url: SecretStr
    broker_url: SecretStr

    @field_validator("database_url", "broker_url")
    @classmethod
    def _known(cls, url: SecretStr, info: ValidationInfo) -> SecretStr:
        schemes = _SCHEMES[info.field_name or ""]
        if not url.get_secret_value().startswith(schemes):
            raise ValueError(f"write it like {schemes[0]}user:password@host/name")
        return url


class Config(Table):
    data_dir: Place = Path("data")
    keep_days: float = Field(default=7, ge=0)
    workers: int = Field(default_factory=lambda: min(cores(), 4), ge=0)
    trial: frozenset[AnalysisName] = frozenset()
    listener: Listener = Field(default_factory=dict)  # type: ignore[assignment]
    dicomweb: DicomWeb | None = None
    web: Web | None = None
    destinations: tuple[AnyDestination, ...] = ()
    rules: tuple[Rule, ...] = ()
    inference: Inference = Field(default_factory=dict)  # type: ignore[assignment]
    cardiothoracic: Thresholds = Thresholds()
    ct: Ct = Ct()
    limits: Limits = Limits()
    cluster: Cluster | None = None

    @model_validator(mode="after")
    def _someone_works(self) -> Self:
        if not (self.workers or self.cluster):
            raise ValueError("workers: at least 1, unless a [cluster] has workers elsewhere")
        return self

    @model_validator(mode="after")
    def _distinct_destinations(self) -> Self:
        names = {destination.name for destination in self.destinations}
        if len(names) < len(self.destinations):
            raise ValueError("two destinations have the same name: rename one")
        for number, rule in enumerate(self.rules, 1):
            if unknown := set(rule.destinations or ()) - names:
                raise ValueError(f"rules.{number}.destinations: none is named {unknown.pop()!r}")
        return self
