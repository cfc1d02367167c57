import random

import pytest
from sqlalchemy import select

from dicom_node.ledger.arrivals import Arrivals, Caller
from dicom_node.ledger.audit import Act
from dicom_node.ledger.erasure import erase
from dicom_node.ledger.outbox import Outbox, settle
from dicom_node.ledger.queue import LeaseLost
from dicom_node.ledger.tables import State, findings
from tests.support.ledger import analysed, deliver, deliveries, receive, reported


@pytest.fixture
def outbox(ledger):
    return Outbox(ledger, "pacs")


def test_retries_back_off_to_a_limit_and_outlast_days(ledger, outbox):
    analysed(ledger)
    waits = []
    for _ in range(8):
        outbox.postpone(outbox.claim(), "refused", may_be_stored=False)
        waits.append(outbox.queue.seconds_until_due())
        ledger.clock.now += 86400
    assert waits == [1, 2, 4, 8, 16, 30, 30, 30]
    assert deliver(ledger) == ["A"]


def test_only_a_commitment_in_the_right_transaction_counts(ledger, outbox):
    analysed(ledger)
    uid = (delivery := outbox.claim()).sop_instance_uid
    outbox.committing(delivery, "1.1", 600)
    settle(ledger, "9.9", [uid], [])
    settle(ledger, "1.1", [], [])
    assert (deliveries(ledger), outbox.claim()) == ({"committing": 1}, None)
    ledger.clock.now += 600  # no report came
    outbox.committing(outbox.claim(), "1.2", 600)
    settle(ledger, "1.2", [], [uid])
    ledger.clock.now += 1
    outbox.committing(outbox.claim(), "1.3", 600)
    settle(ledger, "1.3", [uid], [])
    assert deliveries(ledger) == {"delivered": 1}


@pytest.mark.parametrize(
    ("history", "fate"),
    [
        (None, "held"),
        ("refused", "held"),
        ("unanswered", "to_withdraw"),
        ("in flight", "to_withdraw"),
        ("delivered", "to_withdraw"),
    ],
)
def test_a_correction_stops_the_old_result_wherever_it_is(ledger, outbox, history, fate):
    analysed(ledger, "wrong")
    delivery = history and outbox.claim()
    if history == "delivered":
        outbox.delivered(delivery, None)
    elif history in ("refused", "unanswered"):
        outbox.postpone(delivery, history, may_be_stored=history == "unanswered")
    assert analysed(ledger, "right") == State.ANALYSED
    ledger.clock.now += 3600
    assert deliver(ledger) == ["right"]
    assert deliveries(ledger) == {fate: 1, "delivered": 1}


@pytest.mark.parametrize("seed", range(8))
def test_the_last_identity_to_arrive_wins_in_whatever_order_workers_finish(ledger, jobs, seed):
    rng = random.Random(seed)
    patients = rng.choices("ABC", k=5)
    claimed = [(receive(ledger, patient) and jobs.claim(), patient) for patient in patients]
    for job, patient in rng.sample(claimed, len(claimed)):
        jobs.end(job, reported(patient))
    assert deliver(ledger) == patients[-1:]


def test_another_image_under_the_same_uid_corrects_nothing(ledger):
    analysed(ledger, "A", "one chest")
    analysed(ledger, "B", "another chest")
    assert deliver(ledger) == ["A", "B"]


def test_a_rejection_note_cancels_results_even_if_it_overtakes_its_image(ledger):
    analysed(ledger, "A", "first")
    analysed(ledger, "A", "innocent")
    named = {("study of A", "first"), ("study of A", "late"), ("study of B", "innocent")}
    assert Arrivals(ledger).reject(Caller("PACS", "127.0.0.1"), named) == 1
    assert analysed(ledger, "A", "late") == analysed(ledger, "A", "first") == State.DECLINED
    deliver(ledger)
    assert deliveries(ledger) == {"cancelled": 1, "delivered": 1}


def test_a_worker_that_is_busy_with_an_erased_study_commits_nothing(ledger, jobs):
    receive(ledger, "erased")
    busy = jobs.claim()
    with ledger.writing() as connection:
        erase(Act(connection, "an admin", 0), busy.study)
    receive(ledger, "next")
    jobs.claim()
    with pytest.raises(LeaseLost):
        jobs.end(busy, reported("erased"))
    with ledger.reading() as connection:
        assert connection.execute(select(findings)).all() == []
