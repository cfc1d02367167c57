"""What a ledger of years costs, and what each part of a cluster does."""

import subprocess
import time
from contextlib import ExitStack, closing
from functools import partial

from dicom_node.ledger.database import Ledger
from tests.benchmarks.figures import in_turn, processor_seconds, spread, timed
from tests.benchmarks.inputs import Series, radiograph, written
from tests.benchmarks.peers import Archive, send
from tests.benchmarks.results import through_the_network
from tests.support.cluster import Redis, cluster_table, postgresql
from tests.support.node import Node, destination
from training.evaluation.tables import table

ROWS = 1_000_000
IMAGES = 100
# The worst case: every instance a study of its own, with findings and two delivered results.
_EACH = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})"
_HISTORY = (
    """INSERT INTO studies SELECT i, hex(randomblob(32)), '1.2.' || i, 'P' || (i / 3), 'A^B',
    'A' || i, date(1.5e9 + i * 200, 'unixepoch'), 1.5e9 + i FROM n""",
    """INSERT INTO jobs (id, study_id, state, lease, failures, finished_at)
    SELECT i, i, 'analysed', 1, 0, 1.5e9 + i FROM n""",
    "INSERT INTO instances SELECT i, i, NULL, '1.2', '1.3.' || i, 'PACS', 1.5e9 + i FROM n",
    """INSERT INTO findings (id, job_id, fingerprint, likeness, content) SELECT i, i,
    hex(randomblob(32)), hex(randomblob(32)), '{"abstained": {}, "models": {}}' FROM n""",
    """INSERT INTO outbox (job_id, finding_id, destination, sop_class_uid, sop_instance_uid, state,
    lease, failures, finished_at) SELECT i, i, 'pacs', '1.2.840.10008.5.1.4.1.1.66.4', '1.4.' || i,
    'delivered', 1, 0, 1.5e9 + i FROM n, (SELECT 1 UNION SELECT 2)""",
    "INSERT INTO audit SELECT i, 1.5e9 + i, 'PACS', 'received', i, i, NULL FROM n",
)
QUERIES = (
    "status",
    "find",
    "find --patient P7",
    "find --state failed",
    "find --state delivered",
    "find --since 2018-03-01 --until 2018-03-31",
    "show --study 1",
    "audit",
    "withdraw --list",
)


def full_ledger(folder):
    def networked(node):
        files = written(radiograph(1024, 1024), IMAGES, folder / "in")
        return through_the_network(node.port, archive, files)

    with ExitStack() as stack:
        archive = stack.enter_context(Archive(folder / "pacs"))
        nodes = {name: stack.enter_context(Node(folder / name)) for name in ("Empty", "Full")}
        with closing(Ledger(folder / "Full" / "data")) as ledger:
            ledger.upgrade()
            with ledger.writing() as connection:
                connection.exec_driver_sql("PRAGMA cache_size = -2000000")
                for statement in _HISTORY:
                    connection.exec_driver_sql(f"{_EACH} {statement}")
        for node in nodes.values():
            node.start(destination(archive.port), top="workers = 2")
        rows = {
            f"{IMAGES} radiographs": in_turn({k: partial(networked, nodes[k]) for k in nodes}, 3)
        }
        for query in QUERIES:
            turns = {name: partial(timed, nodes[name].run, *query.split()) for name in nodes}
            rows[f"`{query}`"] = in_turn(turns, 5 if query == "status" else 3)
    cells = {row: {name: spread(x) for name, x in seconds.items()} for row, seconds in rows.items()}
    return table("With a million instances in the ledger, ms", cells)


def cluster_costs(folder):
    def used(pids, database):
        """PostgreSQL's processes are long-lived here, since connections are pooled."""
        server = subprocess.check_output(["pgrep", "-P", database], text=True).split()
        return [processor_seconds(*each) for each in (*pids, server)]

    def cost(count, action):
        before = used(pids, database.pid)
        action()
        time.sleep(0.5)
        spent = (now - then for now, then in zip(used(pids, database.pid), before, strict=True))
        names = "Listener and sender", "Worker", "PostgreSQL"
        return {name: f"{1000 * x / count:.0f}" for name, x in zip(names, spent, strict=True)}

    def ct_studies():
        for _ in range(3):
            send(listener.port, series.write(folder / "ct"))
            archive.take(2)

    with ExitStack() as stack:
        archive, series = stack.enter_context(Archive(folder / "pacs")), Series(300)
        database = stack.enter_context(postgresql())
        shared = cluster_table(database.new_database(), stack.enter_context(Redis()))
        listener = stack.enter_context(Node(folder / "listener"))
        worker = stack.enter_context(Node(folder / "worker", verb="worker"))
        for machine, count in ((listener, 0), (worker, 2)):
            top = f'workers = {count}\ndata_dir = "../data"'
            machine.start(destination(archive.port), shared, top=top)
        pids = [listener.process.pid], [worker.process.pid, *worker.workers]
        files = written(radiograph(2816, 2664), IMAGES, folder / "in")
        sending = partial(through_the_network, listener.port, archive, files)
        rows = {"A radiograph of 15 MB": cost(IMAGES, sending)}
        rows["A CT of 300 slices"] = cost(3, ct_studies)
    return table("Processor time in a cluster, ms", rows)
