from concurrent.futures import ThreadPoolExecutor

import pytest

from dicom_node.findings import Result
from dicom_node.ledger.housekeeping import expire, recover
from dicom_node.ledger.jobs import MOST_FAILURES, Jobs
from dicom_node.ledger.outbox import Outbox
from dicom_node.ledger.queue import LeaseLost
from dicom_node.ledger.tables import State

RESULTS = {Result("1.2", "1.2.3", b"result"): ["pacs"]}


@pytest.fixture
def jobs(ledger):
    return Jobs(ledger)


def receive(jobs):
    return jobs.receive([b"an ", b"image"], "1.2", "../1.2.3", "PACS")


def analysed(jobs, fingerprint="a", study="study"):
    receive(jobs)
    return jobs.report(jobs.claim(10), study, fingerprint, {}, RESULTS)


def deliver(ledger):
    outbox = Outbox(ledger, "pacs")
    deliveries = outbox.claim(10, 100)
    for delivery in deliveries:
        outbox.delivered(delivery, None)
    return len(deliveries)


def test_racing_workers_claim_each_job_once(jobs):
    received = [receive(jobs) for _ in range(30)]
    with ThreadPoolExecutor(6) as pool:
        claimed = [job for job in pool.map(jobs.claim, [10] * 40) if job]
    assert sorted(job.lease.id for job in claimed) == received
    assert claimed[0].path.read_bytes() == b"an image"


def test_a_stale_holder_commits_nothing(ledger, jobs):
    receive(jobs)
    stale = jobs.claim(10)
    assert jobs.claim(10) is None
    ledger.clock.now += 11
    fresh = jobs.claim(10)
    with pytest.raises(LeaseLost):
        jobs.report(stale, "study", "a", {}, RESULTS)
    assert deliver(ledger) == 0
    assert ledger.spool.names() == {fresh.path.name}
    assert jobs.report(fresh, "study", "a", {}, RESULTS) == State.ANALYSED
    assert deliver(ledger) == 1


def test_a_job_that_keeps_failing_is_set_aside(ledger, jobs):
    receive(jobs)
    states = []
    while job := jobs.claim(10):
        states.append(jobs.fail(job, "boom"))
        ledger.clock.now += 60
    assert states == [State.WAITING] * (MOST_FAILURES - 1) + [State.FAILED]


def test_recovery_voids_leases_and_removes_only_orphans(ledger, jobs):
    analysed(jobs)
    receive(jobs)
    before, kept = jobs.claim(1000), ledger.spool.names()
    ledger.spool.write(b"half an image")
    assert recover(ledger) == (1, 1)
    assert ledger.spool.names() == kept
    with pytest.raises(LeaseLost):
        jobs.close(before, None, State.DECLINED, "too late")
    assert jobs.claim(10).lease.id == before.lease.id


def test_retries_back_off_to_a_limit(ledger, jobs):
    analysed(jobs)
    outbox, waits = Outbox(ledger, "pacs"), []
    for _ in range(8):
        outbox.postpone(outbox.claim(10, 1), "down")
        waits.append(outbox.queue.seconds_until_due())
        ledger.clock.now += waits[-1]
    assert waits == [1, 2, 4, 8, 16, 30, 30, 30]


def test_a_study_expires_only_after_its_last_delivery(ledger, jobs):
    analysed(jobs)
    receive(jobs)
    jobs.close(jobs.claim(10), "study", State.DECLINED, "a lateral")
    ledger.clock.now += 10_000
    assert expire(ledger, 100) == 0
    deliver(ledger)
    ledger.clock.now += 99
    assert expire(ledger, 100) == 0
    ledger.clock.now += 2
    assert expire(ledger, 100) == 2
    assert ledger.spool.names() == set()
    assert analysed(jobs) == State.DUPLICATE
