import argparse
import os
import threading
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from pydicom import dcmread
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from tests.support.peers import without_delay

QUIET_SECONDS = 3


def pool():
    from tests.benchmarks.baseline import analysis

    threads = os.cpu_count() // options.processes
    kind = ProcessPoolExecutor if options.processes > 1 else ThreadPoolExecutor
    workers = kind(options.processes, initializer=analysis.load, initargs=[threads])
    workers.submit(int).result()
    return workers, analysis


def deliver(analyse, *arguments):
    results, ae = analyse(*arguments), AE()
    for result in results:
        ae.add_requested_context(result.SOPClassUID, result.file_meta.TransferSyntaxUID)
    opened = [(evt.EVT_CONN_OPEN, lambda event: without_delay(event.assoc.dul.socket))]
    association = ae.associate("127.0.0.1", options.pacs, evt_handlers=opened)
    for result in results:
        association.send_c_store(result)
    association.release()


def listen(on_dataset):
    def store(event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        on_dataset(dataset)
        return 0

    ae = AE()
    for context in AllStoragePresentationContexts:
        ae.add_supported_context(context.abstract_syntax, ALL_TRANSFER_SYNTAXES)
    handlers = [(evt.EVT_C_STORE, store)]
    without_delay(ae.start_server(("127.0.0.1", options.port), False, evt_handlers=handlers))
    threading.Event().wait()


def save(dataset):
    dataset.save_as(path := options.out / dataset.SOPInstanceUID, enforce_file_format=True)
    return path


def serve():
    workers, analysis = pool()
    series, timers = defaultdict(list), {}

    def submit(*work):
        workers.submit(deliver, *work).add_done_callback(lambda job: job.result())

    def route(dataset):
        if dataset.Modality != "CT":
            return submit(analysis.of_radiograph, dataset, options.names)
        series[uid := dataset.SeriesInstanceUID].append(save(dataset))
        if uid in timers:
            timers[uid].cancel()
        timers[uid] = threading.Timer(QUIET_SECONDS, submit, (analysis.of_series, series[uid]))
        return timers[uid].start()

    listen(route)


def analyse_file(analyse, path):
    for result in analyse(dcmread(path)):
        save(result)


def analyze():
    workers, analysis = pool()
    options.out.mkdir()
    files = list(options.folder.iterdir())
    list(workers.map(analyse_file, [analysis.of_radiograph] * len(files), files))


MODES = {"store": lambda: listen(save), "serve": serve, "analyze": analyze}
parser = argparse.ArgumentParser()
parser.add_argument("mode", choices=MODES)
parser.add_argument("folder", type=Path, nargs="?")
parser.add_argument("--out", type=Path)
parser.add_argument("--ctr-alone", dest="names", action="store_const", const=["cardiothoracic"])
for option in ("--port", "--pacs", "--processes"):
    parser.add_argument(option, type=int, default=1)
options = parser.parse_args()
MODES[options.mode]()
