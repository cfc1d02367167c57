"""The ledger as an admin opens it, whether or not the node is running."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.exc import DBAPIError

from dicom_node.config import AnyDestination, Config
from dicom_node.ledger.audit import Act, acting
from dicom_node.ledger.database import DATABASE, Ledger, LedgerError
from dicom_node.ledger.lock import is_held
from dicom_node.ledger.tables import VERSION


class CannotDo(Exception):
    """The message tells the admin why, and what to do instead."""


class NotFound(CannotDo):
    pass


@dataclass(frozen=True)
class Admin:
    config: Config
    ledger: Ledger
    name: str  # for the audit trail

    def acting(self) -> AbstractContextManager[Act]:
        return acting(self.ledger, self.name)


class NoLedger(LedgerError):
    def __init__(self) -> None:
        super().__init__("there is no ledger yet: run `dicom-node serve` first")


@contextmanager
def as_admin(config: Config, name: str) -> Iterator[Admin]:
    """Raises `LedgerError`. It creates nothing, since it may be root that asks."""
    with _explained(config), closing(Ledger.of(config)) as ledger:
        version = (ledger.is_shared or (config.data_dir / DATABASE).exists()) and ledger.version()
        if not version:
            raise NoLedger
        if version != VERSION:
            if is_held(config.data_dir):
                raise LedgerError("the node is starting, or is of another release: restart it")
            ledger.upgrade()
        yield Admin(config, ledger, name)


@contextmanager
def _explained(config: Config) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        where = "the database" if config.cluster else f"the ledger in {config.data_dir}"
        raise LedgerError(f"{where} cannot be used: {error.orig}") from error
    except PermissionError as error:
        raise LedgerError(f"{error.filename} is closed to you: run as the node's user") from error


def destination_named(config: Config, name: str) -> AnyDestination:
    for destination in config.destinations:
        if destination.name == name:
            return destination
    names = ", ".join(destination.name for destination in config.destinations) or "none"
    raise NotFound(f"no destination is named {name!r}; the configuration has: {names}")


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
