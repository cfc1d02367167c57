from concurrent.futures import ThreadPoolExecutor

import pytest

from dicom_node.findings import Result
from dicom_node.ledger.arrivals import Arrival, Arrivals
from dicom_node.ledger.housekeeping import expire, recover
from dicom_node.ledger.jobs import MOST_FAILURES, Ending, Jobs, Report
from dicom_node.ledger.outbox import Outbox
from dicom_node.ledger.queue import LeaseLost
from dicom_node.ledger.tables import State

RESULTS = {Result("1.2", "1.2.3", "1.2.4", b"result"): ["pacs"]}
REPORTED = Ending("study", [Report("a", {}, RESULTS)])
DECLINED = Ending("study", otherwise=State.DECLINED, reason="a lateral")


@pytest.fixture
def jobs(ledger):
    return Jobs(ledger)


def receive(ledger, ct_study=None):
    return Arrivals(ledger).receive(
        [b"an ", b"image"], Arrival("1.2", "../1.2.3", "PACS"), ct_study, 3 if ct_study else 0
    )


def analysed(ledger, jobs):
    receive(ledger)
    return jobs.end(jobs.claim(10), REPORTED)


def deliver(ledger):
    outbox = Outbox(ledger, "pacs")
    deliveries = outbox.claim(10, 100)
    for delivery in deliveries:
        outbox.delivered(delivery, None)
    return len(deliveries)


def test_racing_workers_claim_each_job_once(ledger, jobs):
    received = [receive(ledger) for _ in range(30)]
    with ThreadPoolExecutor(6) as pool:
        claimed = [job for job in pool.map(jobs.claim, [10] * 40) if job]
    assert sorted(job.lease.id for job in claimed) == received
    assert jobs.received(claimed[0])[0].path.read_bytes() == b"an image"


def test_a_stale_holder_commits_nothing(ledger, jobs):
    receive(ledger)
    stale = jobs.claim(10)
    assert jobs.claim(10) is None
    ledger.clock.now += 11
    fresh = jobs.claim(10)
    with pytest.raises(LeaseLost):
        jobs.end(stale, REPORTED)
    assert deliver(ledger) == 0
    assert ledger.spool.names() == {jobs.received(fresh)[0].path.name}
    assert jobs.end(fresh, REPORTED) == State.ANALYSED
    assert deliver(ledger) == 1


def test_a_job_that_keeps_failing_is_set_aside(ledger, jobs):
    receive(ledger)
    states = []
    while job := jobs.claim(10):
        states.append(jobs.fail(job, "boom"))
        ledger.clock.now += 60
    assert states == [State.WAITING] * (MOST_FAILURES - 1) + [State.FAILED]


def test_recovery_voids_leases_and_removes_only_orphans(ledger, jobs):
    analysed(ledger, jobs)
    receive(ledger)
    before, kept = jobs.claim(1000), ledger.spool.names()
    ledger.spool.write(b"half an image")
    assert recover(ledger) == (1, 1)
    assert ledger.spool.names() == kept
    with pytest.raises(LeaseLost):
        jobs.end(before, DECLINED)
    assert jobs.claim(10).lease.id == before.lease.id


def test_retries_back_off_to_a_limit(ledger, jobs):
    analysed(ledger, jobs)
    outbox, waits = Outbox(ledger, "pacs"), []
    for _ in range(8):
        outbox.postpone(outbox.claim(10, 1), "down")
        waits.append(outbox.queue.seconds_until_due())
        ledger.clock.now += waits[-1]
    assert waits == [1, 2, 4, 8, 16, 30, 30, 30]


def test_a_study_expires_only_after_its_last_delivery(ledger, jobs):
    analysed(ledger, jobs)
    receive(ledger)
    jobs.end(jobs.claim(10), DECLINED)
    ledger.clock.now += 10_000
    assert expire(ledger, 100) == 0
    deliver(ledger)
    ledger.clock.now += 99
    assert expire(ledger, 100) == 0
    ledger.clock.now += 2
    assert expire(ledger, 100) == 2
    assert ledger.spool.names() == set()
    assert analysed(ledger, jobs) == State.DUPLICATE


def test_every_slice_starts_its_own_studys_quiet_time_anew(ledger, jobs):
    first, other = receive(ledger, "one"), receive(ledger, "another")
    ledger.clock.now += 2
    assert receive(ledger, "one") == first
    ledger.clock.now += 2
    assert (jobs.claim(10).lease.id, jobs.claim(10)) == (other, None)
    ledger.clock.now += 2
    assert len(jobs.received(jobs.claim(10))) == 2


def test_of_two_jobs_on_one_study_the_second_looks_again(ledger, jobs):
    claimed = []
    for _ in range(2):
        receive(ledger, "one")
        ledger.clock.now += 3
        claimed.append(jobs.claim(100))
    endings = [Ending("study", [Report(name, {}, RESULTS, {"slices": name})]) for name in "ab"]
    assert list(map(jobs.end, claimed, endings)) == [State.ANALYSED, State.WAITING]
    assert jobs.bases(jobs.claim(10)) == [{"slices": "a"}]
    assert deliver(ledger) == 1
