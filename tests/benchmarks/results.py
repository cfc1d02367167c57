"""From images to their results in the PACS, against the baseline."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tests.benchmarks.figures import in_turn, peak_megabytes, ratio, side_by_side, spread, timed
from tests.benchmarks.inputs import Series, radiograph, written
from tests.benchmarks.peers import BASELINE, Archive, baseline, send
from tests.support.node import Node, destination
from tests.support.programs import COMMAND, run
from training.evaluation.tables import table

SHAPES = {"1": (1024, 1024), "4": (2048, 2000), "12": (3520, 3408)}
ENCODINGS = None, "JPEG lossless", "JPEG 2000"
CTR_ALONE = '[[rules]]\nanalyses = ["cardiothoracic"]'
QUIET_SECONDS = 3  # the default
BATCH = 60
CORES = os.cpu_count()


def radiographs(folder):
    images = {
        f"{size} MP, {encoding or 'uncompressed'}": radiograph(*shape, encoding)
        for encoding in ENCODINGS
        for size, shape in SHAPES.items()
    }
    images["4 MP of an odd size"] = radiograph(2021, 2019)

    def round_trip(port, copies, pause):
        time.sleep(pause)
        copies.write(folder / "image")
        started = time.perf_counter()
        send(port, [folder / "image"])
        return archive.take(2) - started

    tables = []
    with Archive(folder / "pacs") as archive:
        for title, rule, options in (("", "", ()), (", CTR alone", CTR_ALONE, ["--ctr-alone"])):
            with Node(folder / f"node{title}") as node, baseline(archive, *options) as port:
                node.start(destination(archive.port), rule)
                rows = {}
                for name, copies in images.items():
                    # The pause lets the node close its association, so that it has to open one.
                    ours = partial(round_trip, node.port, copies, 0.85)
                    turns = {"Node": ours, "Baseline": partial(round_trip, port, copies, 0.05)}
                    rows[name] = side_by_side(in_turn(turns))
                tables.append(table(f"A radiograph{title}, ms", rows))
                tables.append(f"The worker's peak: {peak_megabytes(node.workers[0])} MB.\n")
    return "\n".join(tables)


def ct(folder):
    def after_last_slice(port, series):
        send(port, series.write(folder / "in"))
        sent = time.perf_counter()
        return archive.take(2) - sent - QUIET_SECONDS

    rows = {}
    with Archive(folder / "pacs") as archive, baseline(archive, "--out", folder) as port:
        for count, repeats in ((300, 3), (3000, 2)):
            series = Series(count)
            with Node(folder / str(count)) as node:
                node.start(destination(archive.port))
                ports = {"Node": node.port, "Baseline": port}
                turns = {name: partial(after_last_slice, x, series) for name, x in ports.items()}
                cells = side_by_side(in_turn(turns, repeats))
                peak = str(peak_megabytes(node.workers[-1]))
            rows[f"{count} slices"] = cells | {"Worker's peak, MB": peak}
    return table("A CT, ms", rows)


def through_the_network(port, archive, files):
    with ThreadPoolExecutor(4) as pool:
        started = time.perf_counter()
        sending = [pool.submit(send, port, files[n::4]) for n in range(4)]
        seconds = archive.take(2 * len(files)) - started
    assert not any(each.result() for each in sending)
    return seconds


def throughput(folder):
    def networked(port, copies):
        return through_the_network(port, archive, written(copies, BATCH, folder / "in"))

    def offline(*command):
        shutil.rmtree(folder / "out", ignore_errors=True)
        seconds = timed(run, *command, folder / "in", "--out", folder / "out")
        assert len(list((folder / "out").iterdir())) == 2 * BATCH
        return seconds

    def cells(turns):
        seconds = in_turn(turns, 2)
        rates = {name: spread(BATCH / values, 1) for name, values in seconds.items()}
        return rates | {"Ratio": ratio(seconds["Baseline"], seconds["Node"])}

    rows, all_cores = {}, ("--processes", CORES)
    with Archive(folder / "pacs") as archive, Node(folder / "node") as node:
        node.start(destination(archive.port), top=f"workers = {CORES}")
        with baseline(archive, *all_cores) as port:
            for size in ("1", "12"):
                ports, copies = {"Node": node.port, "Baseline": port}, radiograph(*SHAPES[size])
                turns = {name: partial(networked, x, copies) for name, x in ports.items()}
                rows[f"{size} MP, network"] = cells(turns)
                commands = {"Node": COMMAND, "Baseline": (*BASELINE, *all_cores)}
                turns = {name: partial(offline, *x, "analyze") for name, x in commands.items()}
                rows[f"{size} MP, `analyze`"] = cells(turns)
    return table("Radiographs a second", rows)
