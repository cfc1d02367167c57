"""The benchmarks, as Markdown: python -m tests.benchmarks. Run them on an idle machine."""

import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from dicom_node.analyses.covid import radiomics
from dicom_node.ledger.database import DATABASE
from tests.support.ct import FUNNEL, hounsfield
from tests.support.encodings import encoded
from tests.support.images import chest, chest_pixels, saved
from tests.support.node import AE_TITLE, Node, destination
from tests.support.peers import Pacs, server
from tests.support.programs import eventually, free_port, program, run
from tests.support.radiomics import reference, sample_region
from training.data.dicom import as_ct
from training.evaluation.tables import table

REPEATS = 7
STAGES = "Receive", "Wait", "Analyse", "Deliver", "All"
TIMES = """SELECT max(received_at), jobs.started_at, jobs.finished_at FROM jobs
    JOIN instances ON job_id = jobs.id WHERE jobs.id = (SELECT max(id) FROM jobs)"""
RADIOGRAPHS = {
    "1 megapixel": ((1024, 1024), None),
    "3.6 megapixels, odd size": ((1955, 1841), None),
    "12 megapixels": ((3520, 3408), None),
    "3.6 megapixels, JPEG lossless": ((1952, 1840), "JPEG lossless"),
    "3.6 megapixels, JPEG 2000": ((1952, 1840), "JPEG 2000"),
}


def spread(seconds):
    low, median, high = 1000 * np.quantile(seconds, [0, 0.5, 1])
    return f"{median:.0f} ({low:.0f} to {high:.0f})" if median > 20 else f"{median:.1f}"


def round_trip(port, pacs, path):
    """When DCMTK's storescu was started, and when the last result had arrived."""
    syntax = {"JPEG lossless": ["-xs"], "JPEG 2000": ["-xv"]}.get(path.stem, [])
    options = "-R", "+sd", *syntax, "-aec", AE_TITLE
    started = time.time()
    run(
        program("storescu"),
        *options,
        "127.0.0.1",
        port,
        path,
        env=os.environ | {"TCP_NODELAY": "1"},
    )
    pacs.take(2)
    return started, pacs.last_arrival


def stages(node, pacs, path):
    started, ended = round_trip(node.port, pacs, path)
    eventually(lambda: not node.status.destinations[0].waiting)
    with closing(sqlite3.connect(node.folder / "data" / DATABASE)) as ledger:
        return [*np.diff([started, *ledger.execute(TIMES).fetchone(), ended]), ended - started]


def radiographs(node, pacs, baseline_port):
    rows = {}
    for name, (shape, encoding) in RADIOGRAPHS.items():
        ours, theirs = [], []
        for _ in range(REPEATS + 1):  # the first warms both up
            image, path = chest(chest_pixels(*shape)), node.folder / f"{encoding}.dcm"
            path = encoded(encoding, path, image) if encoding else saved(image, path)
            ours.append(stages(node, pacs, path))
            if not encoding:  # stock pynetdicom takes nothing compressed
                theirs.append(np.diff(round_trip(baseline_port, pacs, path))[0])
                time.sleep(0.1)
        columns = np.transpose(ours[1:])
        rows[name] = dict(zip(STAGES, map(spread, columns), strict=True))
        if theirs:
            ratio = np.median(theirs[1:]) / np.median(columns[-1])
            rows[name] |= {"Baseline": spread(theirs[1:]), "Ratio": f"{ratio:.1f}"}
    return table("A radiograph, ms", rows)


def series(node, pacs):
    rows, images = {}, [cv2.resize(image, (512, 512)) for image in hounsfield()]
    for count in (300, 3000):
        chosen = [images[number * len(images) // count] for number in range(count)]
        sizes = FUNNEL.pixel_mm * FUNNEL.size / 512, FUNNEL.slice_mm * len(images) / count
        with tempfile.TemporaryDirectory(dir=node.folder) as folder:
            for number, dataset in enumerate(as_ct(np.array(chosen), *sizes)):
                saved(dataset, Path(folder, str(number)))
            seconds = stages(node, pacs, Path(folder))
        status = Path(f"/proc/{node.workers[0]}/status").read_text()
        rows[f"{count} slices"] = {
            stage: f"{x:.2f}" for stage, x in zip(STAGES, seconds, strict=True)
        }
        rows[f"{count} slices"]["Worker's peak, MB"] = str(
            int(status.split("VmHWM:")[1].split()[0]) // 1000
        )
    return table("A CT of 512 x 512, s", rows)


def radiomic_features():
    rows = {}
    for size in (160, 512):
        region, ours = sample_region(size), []
        for _ in range(3 * REPEATS):
            started = time.process_time()
            radiomics.features(region.pixels, region.mask)
            ours.append(time.process_time() - started)
        theirs = reference(region.pixels, region.mask, radiomics.BIN_WIDTH, REPEATS + 1)["seconds"]
        ratio = f"{np.median(theirs[1:]) / np.median(ours[1:]):.0f}"
        rows[f"{size} pixels"] = {
            "Ours": spread(ours[1:]),
            "PyRadiomics": spread(theirs[1:]),
            "Ratio": ratio,
        }
    return table("The 261 radiomic features, ms", rows)


def main():
    port = free_port()
    with tempfile.TemporaryDirectory() as folder, Pacs() as pacs, Node(Path(folder)) as node:
        node.start(destination(pacs.port))
        with server(port, sys.executable, "-m", "tests.benchmarks.baseline", port, pacs.port):
            print(radiographs(node, pacs, port), flush=True)
        print(series(node, pacs), flush=True)
    if "PYRADIOMICS_PYTHON" in os.environ:
        print(radiomic_features())


main()
