"""Debian's PostgreSQL and Redis, on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from tests.support.programs import eventually, free_port, is_listening, missing, program, run


class Postgres:
    def __init__(self, folder):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        self._programs = programs[-1] if programs else missing("PostgreSQL is not installed")
        self._folder, self.port, self._numbers = folder, free_port(), itertools.count()
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(folder, self._user)
        self._run("initdb", "--auth=trust", "--username=node", "--encoding=UTF8", "--no-sync")

    def _run(self, name, *arguments):
        command = self._programs / name, "-D", self._folder / "data", *arguments
        done = run(*command, user=self._user, cwd=self._folder)
        assert done.returncode == 0, done.stderr

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", options)
        self.pid = (self._folder / "data" / "postmaster.pid").read_text().split()[0]

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        server, name = f"postgresql://node@127.0.0.1:{self.port}", f"ledger{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


@contextmanager
def postgresql():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        options = "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""
        command = [program("redis-server"), *options]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()


def cluster_table(database_url, redis):
    return f'[cluster]\ndatabase_url = "{database_url}"\nbroker_url = "{redis.url}"\n'
