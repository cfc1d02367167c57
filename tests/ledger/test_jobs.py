import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dicom_node.ledger import queue
from dicom_node.ledger.housekeeping import expire, recover, sweep
from dicom_node.ledger.jobs import MOST_FAILURES, Ending, Jobs
from dicom_node.ledger.queue import LEASE_SECONDS, LeaseLost
from dicom_node.ledger.tables import Lane, State
from tests.support.ledger import analysed, deliver, receive, reported
from tests.support.programs import eventually

DECLINED = Ending(otherwise=State.DECLINED, reason="a lateral")


def test_racing_workers_claim_each_job_once(ledger, jobs):
    received = [receive(ledger) for _ in range(30)]
    with ThreadPoolExecutor(6) as pool:
        claimed = [job for job in pool.map(lambda _: jobs.claim(), range(40)) if job]
    assert sorted(job.lease.id for job in claimed) == received
    assert jobs.received(claimed[0])[0].path.read_bytes() == b"an image"


def test_racing_workers_report_an_image_once(ledger, jobs):
    claimed = [receive(ledger) and jobs.claim() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        states = [state for state, _ in pool.map(lambda job: jobs.end(job, reported()), claimed)]
    assert sorted(states) == [State.ANALYSED] + [State.DUPLICATE] * 5
    assert deliver(ledger) == ["A"]


def test_a_stale_holder_commits_nothing(ledger, jobs):
    receive(ledger)
    stale = jobs.claim()
    assert jobs.claim() is None
    ledger.clock.now += LEASE_SECONDS
    fresh = jobs.claim()
    with pytest.raises(LeaseLost):
        jobs.end(stale, reported())
    assert deliver(ledger) == []
    assert set(ledger.spool.names()) == {jobs.received(fresh)[0].path.name}
    assert jobs.end(fresh, reported()) == (State.ANALYSED, None)
    assert deliver(ledger) == ["A"]


def test_a_living_holder_keeps_its_lease(ledger, jobs, monkeypatch):
    monkeypatch.setattr(queue, "LEASE_SECONDS", 0.03)
    receive(ledger)
    job = jobs.claim()
    with jobs.queue.renewing(job.lease):
        ledger.clock.now += 100
        eventually(jobs.queue.seconds_until_due)
        assert jobs.claim() is None


def test_a_job_that_keeps_failing_is_set_aside(ledger, jobs):
    receive(ledger)
    states = []
    while job := jobs.claim():
        states.append(jobs.fail(job, "boom"))
        ledger.clock.now += 60
    assert states == [State.WAITING] * (MOST_FAILURES - 1) + [State.FAILED]


def test_so_is_one_that_keeps_killing_its_machine(ledger, jobs):
    receive(ledger)
    for _ in range(MOST_FAILURES):
        assert jobs.claim()
        ledger.clock.now += 60
    assert (jobs.claim(), jobs.queue.seconds_until_due()) == (None, None)


def test_a_full_disk_does_not_count_against_a_job(ledger, jobs):
    receive(ledger)
    for _ in range(2 * MOST_FAILURES):
        jobs.put_back(jobs.claim(), "No space left on device")
        ledger.clock.now += 60
    assert jobs.end(jobs.claim(), reported())[0] == State.ANALYSED


def test_radiographs_go_first_and_pulled_studies_last(ledger, jobs):
    pulled, ct = receive(ledger, lane=Lane.PULLED), receive(ledger, is_ct=True)
    ledger.clock.now += 5
    assert Jobs(ledger, [Lane.RADIOGRAPH]).claim() is None
    radiograph = receive(ledger)
    assert [jobs.claim().lease.id for _ in range(3)] == [radiograph, ct, pulled]


def test_recovery_voids_leases_and_a_sweep_removes_only_orphans(ledger, jobs):
    analysed(ledger)
    receive(ledger)
    before, kept = jobs.claim(), set(ledger.spool.names())
    ledger.spool.write(b"half an image")
    assert recover(ledger) == (1, 1)
    sweep(ledger, time.time() - 60)
    assert set(ledger.spool.names()) > kept
    sweep(ledger, time.time() + 1)
    assert set(ledger.spool.names()) == kept
    with pytest.raises(LeaseLost):
        jobs.end(before, DECLINED)
    assert jobs.claim().lease.id == before.lease.id


def test_a_study_expires_only_after_its_last_delivery(ledger, jobs):
    analysed(ledger)
    receive(ledger)
    jobs.end(jobs.claim(), DECLINED)
    ledger.clock.now += 10_000
    assert expire(ledger, 100) == 0
    deliver(ledger)
    ledger.clock.now += 99
    assert expire(ledger, 100) == 0
    ledger.clock.now += 2
    assert expire(ledger, 100) == 2
    assert list(ledger.spool.names()) == []
    assert analysed(ledger) == State.DUPLICATE


def test_a_held_result_outlives_its_image_and_goes_out_when_the_pacs_routes_that(ledger):
    analysed(ledger, lane=Lane.PULLED)
    ledger.clock.now += 10_000
    assert (expire(ledger, 100), deliver(ledger)) == (1, [])
    assert analysed(ledger) == State.DUPLICATE
    assert deliver(ledger) == ["A"]
    ledger.clock.now += 10_000
    expire(ledger, 100)
    assert list(ledger.spool.names()) == []


def test_every_slice_starts_its_own_studys_quiet_time_anew(ledger, jobs):
    first, other = receive(ledger, "one", True), receive(ledger, "another", True)
    ledger.clock.now += 2
    assert receive(ledger, "one", True) == first
    ledger.clock.now += 2
    assert (jobs.claim().lease.id, jobs.claim()) == (other, None)
    ledger.clock.now += 2
    assert len(jobs.received(jobs.claim())) == 2


def test_of_two_jobs_on_one_study_the_second_looks_again(ledger, jobs):
    claimed = []
    for _ in range(2):
        receive(ledger, is_ct=True)
        ledger.clock.now += 3
        claimed.append(jobs.claim())
    endings = [reported(image=name, basis={"slices": name}) for name in "ab"]
    assert [state for state, _ in map(jobs.end, claimed, endings)] == ["analysed", "waiting"]
    assert list(jobs.bases(jobs.claim()).values()) == [{"slices": "a"}]
    assert deliver(ledger) == ["A"]
