from pydicom.uid import ComprehensiveSRStorage

from tests.support.images import chest
from tests.support.node import destination
from tests.support.peers import Pacs
from tests.support.programs import eventually, free_port
from tests.support.reports import by_modality


def test_results_wait_while_the_pacs_is_down(node):
    port = free_port()
    node.start(destination(port))
    node.send(chest())
    waiting = eventually(lambda: [each for each in node.status.destinations if each.problem])[0]
    assert (waiting.waiting, waiting.delivered) == (2, 0)
    assert f"127.0.0.1:{port}" in waiting.problem
    with Pacs(port) as pacs:
        assert set(by_modality(pacs.take(2))) == {"SEG", "SR"}
        eventually(lambda: node.status.destinations[0].delivered == 2)


def test_each_destination_gets_its_outputs_though_another_is_dead(node, pacs):
    node.start(destination(free_port(), "dead"), destination(pacs.port, extra='outputs = ["sr"]'))
    node.send(chest())
    eventually(lambda: node.status.destinations[1].delivered)
    assert [result.Modality for result in pacs.take(1)] == ["SR"]
    assert [each.waiting for each in node.status.destinations] == [2, 0]


def test_a_refused_class_does_not_block_the_other(node):
    with Pacs(sop_classes=[ComprehensiveSRStorage]) as pacs:
        node.start(destination(pacs.port))
        node.send(chest())
        assert pacs.take(1)[0].Modality == "SR"
        problem = eventually(lambda: node.status.destinations[0].problem)
    assert problem == "the destination does not accept Segmentation Storage"


def test_a_retry_sends_the_same_bytes_and_a_warning_counts_as_stored(node, pacs):
    answers = iter([0xA700, 0xB000])
    pacs.answer = lambda _: next(answers)
    node.start(destination(pacs.port, extra='outputs = ["sr"]'))
    node.send(chest())
    eventually(lambda: node.status.destinations[0].delivered)
    first, second = pacs.offered
    assert first == second
