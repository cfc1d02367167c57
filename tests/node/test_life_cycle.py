import os
import signal
import socket
from pathlib import Path

from tests.support.images import chest
from tests.support.node import destination
from tests.support.peers import Pacs
from tests.support.programs import dicom_node, eventually, free_port


def test_acknowledged_images_and_waiting_results_survive_a_kill(node):
    port, images = free_port(), [chest() for _ in range(3)]
    node.start(destination(port))
    node.send(images[0])
    node.await_jobs(analysed=1)
    os.kill(node.workers[0], signal.SIGSTOP)
    node.send(*images[1:])
    node.await_jobs(analysed=1, active=1, waiting=1)
    node.kill()
    assert not node.status.running
    with Pacs(port) as pacs:
        node.start()
        studies = sorted(result.StudyInstanceUID for result in pacs.take(6))
    assert studies == sorted(2 * [image.StudyInstanceUID for image in images])


def test_a_worker_that_dies_is_replaced_and_its_job_is_repeated(node, pacs):
    node.start(destination(pacs.port))
    os.kill(node.workers[0], signal.SIGSTOP)
    node.send(chest())
    node.await_jobs(active=1)
    os.kill(node.workers[0], signal.SIGKILL)
    assert len(pacs.take(2)) == 2
    assert "the worker process died" in node.log


def test_sigterm_ends_the_node_and_its_workers(node):
    node.start(top="workers = 2")
    assert node.status.running
    assert "ONNX Runtime on the CPU, because TensorRT is not usable" in node.log
    assert node.stop() == 0
    assert "Traceback" not in node.log
    assert len(node.workers) == 2
    eventually(lambda: not any(Path(f"/proc/{pid}").exists() for pid in node.workers))


def test_a_second_node_on_the_same_data_is_refused(node):
    node.start()
    second = dicom_node("serve", "--config", node.config)
    assert second.returncode == 1
    assert "another node is using" in second.stderr


def test_a_port_in_use_is_named(node):
    node.configure()
    with socket.create_server(("127.0.0.1", node.port)):
        refused = dicom_node("serve", "--config", node.config)
    assert refused.returncode == 1
    assert f"cannot listen on 127.0.0.1:{node.port}" in refused.stderr


def test_a_node_that_must_use_tensorrt_does_not_start_without_it(node, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    node.configure('[inference]\nbackend = "tensorrt"')
    refused = dicom_node("serve", "--config", node.config)
    assert refused.returncode == 1
    assert "the configuration demands TensorRT, but" in refused.stderr
