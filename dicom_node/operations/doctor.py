"""Checks of an installation, each failure with its remedy."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal

from dicom_node import sop_classes
from dicom_node.config import AnyDestination, Config, Destination, Http, Listener
from dicom_node.ledger.database import LedgerError
from dicom_node.ledger.lock import is_held
from dicom_node.operations.status import read_status
from dicom_node.peers import connect
from dicom_node.peers.dimse import DimseLink, plainly
from dicom_node.peers.link import Refused, Unanswered, Unreachable
from dicom_node.pipeline import InferenceError, Pipeline
from dicom_node.wire.commitment import COMMITMENT
from dicom_node.wire.negotiation import VERIFICATION, tls
from dicom_node.wire.transport import cause_of, listening_socket


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str | None = None


def examine(config: Config) -> Iterator[Check]:
    yield _configuration(config)
    yield _disk(config)
    yield _ledger(config)
    for name in ("listener", "dicomweb", "web"):
        if settings := getattr(config, name):
            yield _port(name, settings, config)
    yield from _models(config)
    if config.cluster:
        yield _broker(config)
    for destination in config.destinations:
        yield _destination(destination, config.listener)


def _configuration(config: Config) -> Check:
    if not config.destinations:
        return Check("configuration", "warning", "no destination", "add a [[destinations]] table")
    trial = f"; on silent trial: {', '.join(sorted(config.trial))}" if config.trial else ""
    return Check("configuration", "ok", f"valid{trial}")


def _disk(config: Config) -> Check:
    folder = next(x for x in (config.data_dir, *config.data_dir.parents) if os.path.isdir(x))  # noqa: PTH112
    if not os.access(folder, os.W_OK | os.X_OK):
        remedy = "run as the node's user, or give data_dir to that user"
        return Check("disk", "failed", f"{folder} cannot be written to", remedy)
    free, mark = shutil.disk_usage(folder).free >> 20, config.limits.free_megabytes
    if free < mark:
        detail = f"{free} MB free, below the mark of {mark}, so images are refused"
        return Check("disk", "failed", detail, "make room, or lower keep_days")
    return Check("disk", "ok", f"{free:,} MB free for {config.data_dir}")


def _ledger(config: Config) -> Check:
    try:
        status = read_status(config)
    except (LedgerError, OSError) as error:
        remedy = "check cluster.database_url" if config.cluster else "check data_dir, or restore it"
        return Check("ledger", "failed", str(error), remedy)
    if failed := status.jobs["failed"]:
        return Check("ledger", "warning", f"{failed} jobs failed", "dicom-node find --state failed")
    return Check("ledger", "ok", f"the node is {'running' if status.running else 'not running'}")


def _port(name: str, settings: Listener | Http, config: Config) -> Check:
    where = f"{settings.host}:{settings.port}"
    try:
        if certificate := settings.certificate:
            tls(getattr(settings, "ca_file", certificate), certificate, settings.key, server=True)
    except OSError as error:
        return Check(name, "failed", cause_of(error), f"mend {name}.certificate and {name}.key")
    try:
        listening_socket(settings.host, settings.port).close()
    except OSError as error:
        with suppress(OSError):
            if is_held(config.data_dir):
                return Check(name, "ok", f"the running node has {where}")
        remedy = f"stop the program that has it, or change {name}.host or {name}.port"
        return Check(name, "failed", f"cannot listen on {where}: {cause_of(error)}", remedy)
    return Check(name, "ok", f"{where} is free")


def _models(config: Config) -> Iterator[Check]:
    try:
        with closing(Pipeline(config)) as pipeline:
            backend = pipeline.backend
    except InferenceError as error:
        yield Check("models", "failed", str(error), "mend [inference], or reinstall dicom-node")
        return
    yield Check("models", "ok", f"all {len(backend.models)} give their reference outputs")
    if backend.is_on_gpu or config.inference.backend == "onnxruntime":
        yield Check("GPU", "ok", f"using {backend}")
    else:
        remedy = "none is needed; to use one: pip install 'dicom-node[gpu]'"
        yield Check("GPU", "warning", f"using {backend}", remedy)


def _broker(config: Config) -> Check:
    try:
        from dicom_node.work.broker import celery_app

        with celery_app(config).connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except Exception as error:  # each transport raises its own kinds
        remedy = "check cluster.broker_url, and that dicom-node[cluster] is installed"
        return Check("broker", "failed", str(error), remedy)
    return Check("broker", "ok", "it answers")


def _destination(destination: AnyDestination, listener: Listener) -> Check:
    name, title = f"destination {destination.name}", listener.ae_title
    wanted = [sop_classes.of_output(x, destination.sr_class) for x in sorted(destination.outputs)]
    wanted += [sop_classes.KEY_OBJECTS] if destination.rejection_notes else []
    is_dimse = isinstance(destination, Destination)
    wanted += [COMMITMENT] if getattr(destination, "commitment", False) else []
    try:
        with connect(title, destination, plainly(VERIFICATION, *wanted)) as link:
            link.echo()
            refused = [x for x in wanted if isinstance(link, DimseLink) and not link.accepts(x)]
    except (Unreachable, Refused, Unanswered) as problem:
        remedy = f"check its AE title, host, port and firewall, and add {title} to it as a sender"
        return Check(name, "failed", str(problem), remedy if is_dimse else "check url and token")
    if refused:
        detail = f"it does not accept {', '.join(map(sop_classes.name_of, refused))}"
        return Check(name, "failed", detail, "enable that there, or change this destination's keys")
    its_title = getattr(destination, "ae_title", "")
    if (
        COMMITMENT in wanted
        and listener.allowed_callers
        and its_title not in listener.allowed_callers
    ):
        remedy = f"add {its_title} to listener.allowed_callers"
        return Check(name, "failed", "it could not bring its commitment reports", remedy)
    return Check(
        name, "ok", "it answers C-ECHO, and takes our results" if is_dimse else "it answers"
    )
