"""The command line, the Python API, the console, and a node that has nothing to do."""

import sys
import time
import zipfile
from functools import partial

from dicom_node import Analyzer
from tests.benchmarks.figures import in_turn, processor_seconds, ratio, spread, timed
from tests.benchmarks.inputs import Series, radiograph
from tests.benchmarks.peers import Archive, send
from tests.support.node import Node, destination
from tests.support.programs import COMMAND, eventually, free_port, run
from training.evaluation.tables import table

EMPTY = "import typer; typer.run(lambda: None)"
TOKEN = "a-token-of-some-length"
IDLE_SECONDS = 30


def commands(folder):
    programs = {"Node": COMMAND, "Typer": (sys.executable, "-c", EMPTY)}
    seconds = in_turn({k: partial(timed, run, *v, "--help") for k, v in programs.items()}, 9)
    cells = {name: spread(values) for name, values in seconds.items()}
    return table("Start, ms", {"`--help`": cells | {"Over": ratio(*seconds.values())}})


def interfaces(folder):
    inputs = {"1 MP": [folder / "small"], "12 MP": [folder / "large"]}
    radiograph(1024, 1024).write(folder / "small")
    radiograph(3520, 3408).write(folder / "large")
    inputs["300 CT slices"] = slices = Series(300).write(folder / "ct")
    with zipfile.ZipFile(folder / "ct.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in slices:
            archive.write(file, file.name)

    def in_python(files):
        (outcome,) = analyzer.analyze_each(files, folder / "out")
        assert outcome.outputs

    def on_the_page(files):
        with (files[0] if len(files) == 1 else folder / "ct.zip").open("rb") as file:
            page = browser.post("/upload", files={"file": file}).url.removeprefix(browser.url)
        eventually(lambda: 'class="statement"' in browser.get(page).text)

    def by_command(files):
        assert not run(*COMMAND, "analyze", *files, "--out", folder / "out").returncode

    ways = {"Python, models loaded": in_python, "Upload page": on_the_page, "`analyze`": by_command}
    port, rows = free_port(), {}
    with Analyzer() as analyzer, Archive(folder / "pacs") as pacs, Node(folder / "node") as node:
        web = f'[web]\nport = {port}\ntoken = "{TOKEN}"'
        node.start(destination(pacs.port), web, top="workers = 2")
        browser = node.http(port, TOKEN)
        for name, files in inputs.items():
            seconds = in_turn({way: partial(timed, do, files) for way, do in ways.items()}, 3)
            rows[name] = {way: spread(values) for way, values in seconds.items()}
        send(node.port, inputs["1 MP"])
        time.sleep(3)
        used = -processor_seconds(node.process.pid, *node.workers)
        time.sleep(IDLE_SECONDS)
        used += processor_seconds(node.process.pid, *node.workers)
    idle = f"Idle, with two workers and the console: {used / IDLE_SECONDS:.2%} of a core.\n"
    return f"{table('Other interfaces, ms', rows)}\n{idle}"
