"""The ledger driven directly, with made-up images and results."""

import uuid
from collections import Counter

from sqlalchemy import select

from dicom_node.findings import Result
from dicom_node.ledger.arrivals import Arrival, Arrivals, Caller
from dicom_node.ledger.identity import Identity
from dicom_node.ledger.jobs import Ending, Jobs
from dicom_node.ledger.outbox import Outbox
from dicom_node.ledger.reports import Report
from dicom_node.ledger.tables import outbox
from dicom_node.sop_classes import SEGMENTATION


def receive(ledger, patient="A", is_ct=False, lane=None):
    identity = Identity(patient, patient, f"study of {patient}", patient)
    arrival = Arrival(Caller("PACS", "127.0.0.1", lane), identity, "1.2", "../1.2.3")
    return Arrivals(ledger).receive(arrival, ledger.spool.write(b"an image"), 3 * is_ct, is_ct).job


def reported(patient="A", image="chest", **more):
    """The result's bytes say whose it is."""
    result = Result(SEGMENTATION, uuid.uuid4().hex, "1.2.4", patient.encode())
    hashes = f"{patient} {image}", image
    return Ending([Report(*hashes, f"study of {patient}", image, {}, {result: ["pacs"]}, **more)])


def analysed(ledger, patient="A", image="chest", lane=None):
    receive(ledger, patient, lane=lane)
    jobs = Jobs(ledger)
    return jobs.end(jobs.claim(), reported(patient, image))[0]


def deliver(ledger):
    """Whose results went out."""
    box, sent = Outbox(ledger, "pacs"), []
    while delivery := box.claim():
        sent.append(delivery.path.read_text())
        box.delivered(delivery, None)
    return sent


def deliveries(ledger):
    with ledger.reading() as connection:
        return Counter(connection.scalars(select(outbox.c.state)))
