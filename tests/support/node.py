"""`dicom-node serve` in a process of its own."""

import os
import re
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

from dicom_node.config import load_config
from dicom_node.ledger.database import DATABASE
from dicom_node.operations.status import read_status
from tests.support.peers import send
from tests.support.programs import COMMAND, eventually, free_port

AE_TITLE = "CHEST_AI"


def destination(port, name="pacs", extra=""):
    return (
        f'[[destinations]]\nname = "{name}"\nae_title = "PACS"\n'
        f'host = "127.0.0.1"\nport = {port}\n{extra}\n'
    )


class Node:
    def __init__(self, folder, command=COMMAND):
        self.folder, self.command, self.port = folder, command, free_port()
        self.config, self.process = folder / "node.toml", None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()

    def configure(self, *tables, top="workers = 1", listener=""):
        listener = f'[listener]\nae_title = "{AE_TITLE}"\nport = {self.port}\n{listener}'
        self.config.write_text("\n".join([top, listener, *tables]))

    def start(self, *tables, **settings):
        if tables or settings or not self.config.exists():
            self.configure(*tables, **settings)
        with (self.folder / "node.log").open("w") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve", "--config", self.config],
                stderr=log,
                cwd=self.folder,
                start_new_session=True,
            )
        eventually(lambda: "listening as" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def kill(self):
        """As in a power cut: the node and its workers at once."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def send(self, *datasets, **options):
        return send(self.port, datasets, **options)

    @property
    def log(self):
        return (self.folder / "node.log").read_text()

    @property
    def workers(self):
        return [int(pid) for pid in re.findall(r"\(process (\d+)\)", self.log)]

    @property
    def status(self):
        return read_status(load_config(self.config))

    def state_of(self, job):
        """None until it has ended."""
        with closing(sqlite3.connect(self.folder / "data" / DATABASE)) as ledger:
            ended = ledger.execute("SELECT state FROM jobs WHERE id = ? AND due_at IS NULL", [job])
            return next((state for (state,) in ended), None)

    def await_jobs(self, **counts):
        eventually(lambda: {state: n for state, n in self.status.jobs.items() if n} == counts)
