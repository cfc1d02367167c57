"""Other programs, and the `dicom-node` command as a user runs it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

COMMAND = (sys.executable, "-m", "dicom_node")


def missing(reason):
    """A developer's machine may lack a tool. CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    # pynetdicom installs scripts named like DCMTK's, so the system's folders come first.
    folders = os.pathsep.join(["/usr/bin", "/usr/sbin", "/opt/homebrew/bin", "/usr/local/bin"])
    return shutil.which(name, path=folders) or missing(f"{name} is not installed")


def run(*command, **options):
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=300, **options
    )


def dicom_node(*arguments, **options):
    return run(*COMMAND, *arguments, **options)


def json_lines(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def dciodvfy_errors(path):
    lines = run(program("dciodvfy"), path, errors="replace").stderr.splitlines()
    assert lines, "dciodvfy names the kind of object that it checked"
    return [line for line in lines if line.startswith(("Error", "Abort")) or " - Error" in line]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=60, pause=0.02):
    """For what another process does and cannot signal."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(pause)
    return value
