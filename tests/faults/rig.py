"""A node or a cluster under load, with a PACS that keeps the score."""

import random
import threading
import time
import uuid
from collections import defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

from dicom_node.config import Destination
from dicom_node.peers.dimse import associate, plainly
from dicom_node.peers.link import Refused, Unanswered, Unreachable
from dicom_node.sop_classes import COMPUTED_RADIOGRAPHY
from tests.support.cluster import Redis, cluster_table
from tests.support.images import BIRTH_DATE, NAME, PATIENT_ID, Copies, chest, chest_pixels
from tests.support.node import AE_TITLE, Node, destination
from tests.support.peers import Pacs
from tests.support.programs import eventually, free_port

TOKEN = "a-token-of-some-length"


class Rig(ExitStack):
    """With a `database_url`: two listeners that only listen and send, and two worker machines."""

    def __init__(self, folder, database_url=None, more=""):
        super().__init__()
        self.folder, self.acknowledged, self.refusals = folder, set(), 0
        self._database_url, self._more = database_url, more
        self._copies = Copies(chest(chest_pixels(320, 304)))
        self._stored = defaultdict(set)  # by study and modality: each object's UID and hash

    def __enter__(self):
        super().__enter__()
        self.pacs_port, self.web_port = free_port(), free_port()
        self.start_pacs()
        self.callback(lambda: self.pacs.__exit__())
        self.ports = {self.pacs_port}  # all that the configuration names
        tables = [destination(self.pacs_port), self._more]
        plan = [("serve", 2)]
        if self._database_url:
            self.redis = self.enter_context(Redis())
            tables.append(cluster_table(self._database_url, self.redis))
            self.ports.add(self.redis.port)
            plan = [("serve", 0), ("serve", 0), ("worker", 1), ("worker", 1)]
        self.machines = []
        for number, (verb, workers) in enumerate(plan):
            machine = self.enter_context(Node(self.folder / str(number), verb=verb))
            machine.environment = {
                "PYTHONPATH": str(Path(__file__).with_name("watch")),
                "CONNECTIONS_LOG": str(self.folder / "connections"),
            }
            web = f'[web]\nport = {self.web_port}\ntoken = "{TOKEN}"' if not number else ""
            machine.launch(*tables, web, top=f'workers = {workers}\ndata_dir = "../data"')
            self.machines.append(machine)
        for machine in self.machines:
            machine.await_ready()
        self.listeners = [machine for machine in self.machines if machine.verb == "serve"]
        self.node = self.listeners[0]
        return self

    def start_pacs(self):
        self.pacs = Pacs(self.pacs_port, keep=self._keep).__enter__()

    def _keep(self, dataset, data):
        key = dataset.StudyInstanceUID, dataset.Modality
        self._stored[key].add((dataset.SOPInstanceUID, hash(data)))

    def send(self, count=1, listener=None):
        """On one association. Returns how many were acknowledged."""
        port = (listener or random.choice(self.listeners)).port
        peer = Destination(name="node", ae_title=AE_TITLE, host="127.0.0.1", port=port)
        path, done = self.folder / f"{uuid.uuid4().hex}.sending", 0
        with suppress(Unreachable, Refused, Unanswered):
            with associate("PACS", peer, plainly(COMPUTED_RADIOGRAPHY)) as link:
                for _ in range(count):
                    study = self._copies.write(path)
                    link.store(path)
                    self.acknowledged.add(study)
                    done += 1
        path.unlink(missing_ok=True)
        self.refusals += done < count
        return done

    def keep_sending(self, stopped, backlog=12):
        """Enough to keep every stage busy."""

        def send():
            while not stopped.is_set():
                if len(self.acknowledged) - len(self._stored) / 2 > backlog or not self.send(2):
                    time.sleep(0.05)

        threads = [threading.Thread(target=send, daemon=True) for _ in range(2)]
        for thread in threads:
            thread.start()
        return threads

    @property
    def missing(self):
        wanted = {(study, kind) for study in self.acknowledged.copy() for kind in ("SEG", "SR")}
        return wanted - self._stored.copy().keys()

    def check(self, seconds=120):
        """Nothing lost, nothing twice, nothing told, and no stranger called."""
        eventually(lambda: not self.missing, seconds, pause=0.25)
        self.node.await_destination(waiting=0)
        assert self.acknowledged
        assert all(len(objects) == 1 for objects in self._stored.values())
        assert self.node.status.jobs["failed"] == 0
        metrics = self.node.http(self.web_port, TOKEN).get("/metrics").text
        assert "dicom_node_delivered_total" in metrics
        logs = [(machine.folder / "node.log").read_text() for machine in self.machines]
        told = "".join([metrics, *logs, *map(str, (self.folder / "data").rglob("*"))])
        assert not [x for x in (*NAME.split("^"), PATIENT_ID, BIRTH_DATE) if x in told]
        assert "Traceback" not in told
        called = set((self.folder / "connections").read_text().splitlines())
        assert called == {f"127.0.0.1 {port}" for port in self.ports}
