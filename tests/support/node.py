"""`dicom-node serve` in a process of its own."""

import json
import os
import signal
import sqlite3
import subprocess
from contextlib import closing, suppress

import requests

from dicom_node.config import load_config
from dicom_node.ledger.database import DATABASE
from dicom_node.operations.status import read_status
from tests.support.peers import send
from tests.support.programs import COMMAND, dicom_node, eventually, free_port

AE_TITLE = "CHEST_AI"


def destination(port, name="pacs", extra=""):
    return (
        f'[[destinations]]\nname = "{name}"\nae_title = "PACS"\n'
        f'host = "127.0.0.1"\nport = {port}\n{extra}\n'
    )


class Http(requests.Session):
    def __init__(self, port, token):
        super().__init__()
        self.url, self.trust_env = f"http://127.0.0.1:{port}", False
        self.headers["Authorization"] = f"Bearer {token}"

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **options)


class Node:
    http = Http

    def __init__(self, folder, command=COMMAND, verb="serve"):
        folder.mkdir(exist_ok=True)
        self.verb, self.environment, self._earlier = verb, {}, 0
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
        self.launch(*tables, **settings)
        self.await_ready()

    def launch(self, *tables, **settings):
        if tables or settings or not self.config.exists():
            self.configure(*tables, **settings)
        with (self.folder / "node.log").open("a") as log:
            self._earlier = log.tell()
            self.process = subprocess.Popen(
                [*self.command, self.verb, "--config", self.config],
                stderr=log,
                cwd=self.folder,
                env=os.environ | self.environment,
                start_new_session=True,
            )

    def await_ready(self):
        eventually(lambda: self.events("listening", "taking jobs") or self.process.poll())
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

    def run(self, *arguments, status=0):
        """An admin's command. Returns what it printed."""
        done = dicom_node(*arguments, "--config", self.config, env=os.environ | {"COLUMNS": "200"})
        assert done.returncode == status, done.stderr + done.stdout
        assert "Traceback" not in done.stderr
        return done.stdout or done.stderr

    def ask(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options))

    @property
    def log(self):
        """Since the last start."""
        return (self.folder / "node.log").read_text()[self._earlier :]

    def events(self, *names):
        lines = (line for line in self.log.splitlines() if line[:1] + line[-1:] == "{}")
        return [event for event in map(json.loads, lines) if event["event"] in names]

    @property
    def workers(self):
        return [event["process"] for event in self.events("worker ready")]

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

    def await_destination(self, number=0, **values):
        eventually(lambda: values.items() <= vars(self.status.destinations[number]).items())
