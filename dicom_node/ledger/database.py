"""The ledger: a database and a spool, which together hold all of the node's state."""

import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from sqlalchemy import URL, create_engine, event

from dicom_node.ledger.spool import Spool

DATABASE = "ledger.sqlite"


class LedgerError(Exception):
    """The data folder cannot be used."""


class Ledger:
    def __init__(self, folder: Path, clock: Callable[[], float] = time.time) -> None:
        self.folder, self.clock = folder, clock
        self.spool = Spool(folder / "spool")
        url = URL.create("sqlite", database=str(folder / DATABASE))
        self.engine = create_engine(
            url, connect_args={"timeout": 60}, max_overflow=-1, hide_parameters=True
        )
        event.listen(self.engine, "connect", _configure)

    def upgrade(self) -> None:
        """Create the tables, or bring those of an earlier release up to date."""
        # Slow to import, and neither the workers nor `status` need it.
        from alembic import command, config, util

        self.spool.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings = config.Config()
        settings.set_main_option("script_location", "dicom_node.ledger:migrations")
        with self.engine.begin() as connection:
            # sqlite3 opens no transaction for DDL, and a crash must not leave half a migration.
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError as error:
                raise LedgerError(f"{self.folder} was written by a later release") from error

    def close(self) -> None:
        self.engine.dispose()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
