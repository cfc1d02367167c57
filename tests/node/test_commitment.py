import threading

from pydicom import Dataset
from pynetdicom import evt
from pynetdicom.sop_class import StorageCommitmentPushModel

from dicom_node.wire.commitment import INSTANCE
from tests.support.images import chest
from tests.support.node import destination
from tests.support.peers import RESULT_CLASSES, Pacs, orthanc
from tests.support.programs import eventually

COMMITTING = 'commitment = true\noutputs = ["sr"]\n'


def test_orthanc_commits_on_an_association_of_its_own(node, tmp_path):
    with orthanc(tmp_path / "orthanc", node.port, route=False) as pacs:
        node.start(destination(pacs.port, extra="commitment = true"))
        node.send(chest())
        node.await_destination(delivered=2, waiting=0)
        assert pacs.count == 2
    actions = [event["action"] for event in node.ask("audit")]
    assert actions == ["received", "analysed", "sent", "sent", "delivered", "delivered"]


def test_what_is_not_committed_to_is_sent_again(node):
    answers = iter(["silence", "FailedSOPSequence", "ReferencedSOPSequence"])

    def on_request(event):
        request, report, answer = event.action_information, Dataset(), next(answers)
        if answer != "silence":
            report.TransactionUID = request.TransactionUID
            setattr(report, answer, request.ReferencedSOPSequence)
            arguments = report, 1, StorageCommitmentPushModel, INSTANCE
            threading.Timer(0.2, event.assoc.send_n_event_report, arguments).start()
        return 0, None

    classes = [*RESULT_CLASSES, StorageCommitmentPushModel]
    with Pacs(sop_classes=classes, handlers=[(evt.EVT_N_ACTION, on_request)]) as pacs:
        node.start(destination(pacs.port, extra=COMMITTING + "commitment_seconds = 2"))
        node.send(chest())
        pacs.take(1)
        assert node.status.destinations[0].delivered == 0
        node.await_destination(delivered=1)
    assert pacs.offered == pacs.offered[:1] * 3


def test_a_pacs_that_cannot_commit_gets_the_result_and_the_admin_the_reason(node, pacs):
    node.start(destination(pacs.port, extra=COMMITTING))
    node.send(chest())
    pacs.take(1)
    assert "does not accept Storage Commitment" in eventually(
        lambda: node.status.destinations[0].problem
    )
    node.await_destination(delivered=0, waiting=1)
