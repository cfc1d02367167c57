"""The ledger: a database and a spool, which together hold all of the node's state."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url

from dicom_node.config import Config
from dicom_node.ledger.spool import Spool
from dicom_node.ledger.tables import VERSION

DATABASE = "ledger.sqlite"
_WRITERS_LOCK = 0xD1C0
_PRAGMAS = "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"


class LedgerError(Exception):
    """The data folder or the database cannot be used."""


class Ledger:
    """On SQLite in the folder, or on PostgreSQL at `url`."""

    def __init__(
        self, folder: Path, url: str | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        self.folder, self.clock, self.is_shared = folder, clock, url is not None
        self.spool = Spool(folder / "spool")
        # SQLite's own waiting is by ever longer sleeps, so this process's threads queue here.
        self._turn = threading.Lock()
        if url is None:
            address = URL.create("sqlite", database=str(folder / DATABASE))
            self.engine = create_engine(
                address, connect_args={"timeout": 60}, max_overflow=-1, hide_parameters=True
            )
            event.listen(self.engine, "connect", _configure)
            return
        try:
            self.engine = create_engine(
                make_url(url).set(drivername="postgresql+psycopg"),
                connect_args={
                    "connect_timeout": 10,
                    # A machine that dies in a transaction must not keep the writers' lock.
                    "options": "-c idle_in_transaction_session_timeout=60s",
                },
                pool_pre_ping=True,
                hide_parameters=True,
            )
        except ImportError as error:
            raise LedgerError("PostgreSQL needs: pip install 'dicom-node[cluster]'") from error

    @classmethod
    def of(cls, config: Config) -> Self:
        cluster = config.cluster
        return cls(config.data_dir, cluster.database_url.get_secret_value() if cluster else None)

    def reading(self) -> Connection:
        return self.engine.connect()

    @contextmanager
    def writing(self, *, alone: bool = True) -> Iterator[Connection]:
        """A transaction. While it runs `alone`, no other such changes what it has read."""
        if self.is_shared:
            with self.engine.begin() as connection:
                if alone:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
                yield connection
        else:
            with self._turn, self.engine.begin() as connection:
                if alone:
                    connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection

    def version(self) -> str | None:
        with self.reading() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def upgrade(self, to: str = VERSION) -> None:
        """Create the tables, or bring those of an earlier release up to date."""
        self.spool.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.version() == to:
            return
        from alembic import command, config, util  # slow to import

        settings = config.Config()
        settings.set_main_option("script_location", "dicom_node.ledger:migrations")
        with self.writing() as connection:
            settings.attributes.update(connection=connection, spool=self.spool)
            try:
                command.upgrade(settings, to)
            except util.CommandError as error:
                raise LedgerError(f"{self.folder} was written by a later release") from error

    def forget_deleted(self) -> None:
        """Empty SQLite's log, in which deleted rows linger. PostgreSQL vacuums by itself."""
        if not self.is_shared:
            with self.reading() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
