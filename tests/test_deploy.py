"""The files in deploy/, run natively: only addresses and paths are changed."""

import json
import re
import shutil
from pathlib import Path

import requests
import yaml

from dicom_node.config import load_config
from tests.support.certificates import certified
from tests.support.cluster import Redis
from tests.support.ct import ct
from tests.support.images import chest
from tests.support.node import Node
from tests.support.peers import orthanc
from tests.support.programs import COMMAND, eventually, free_port, program, run

DEPLOY = Path(__file__).parents[1] / "deploy"


def localised(path, **changes):
    text = re.sub(r'host = ".*"', 'host = "127.0.0.1"', (DEPLOY / path).read_text())
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


def test_the_compose_stack_calls_no_stranger_and_feeds_the_dashboard(tmp_path):
    services = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())["services"]
    (command,) = services["certificate"]["command"]
    assert not run("sh", "-c", command.replace("/var/lib/dicom-node", str(tmp_path))).returncode
    theirs, web = json.loads((DEPLOY / "compose/orthanc.json").read_text()), free_port()
    trace = program("strace"), "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", "calls"
    with Node(tmp_path, (*trace, *COMMAND)) as node:
        title, host, port = theirs["DicomModalities"]["node"]
        ours = load_config(DEPLOY / "compose/dicom-node.toml")
        assert (title, port) == (ours.listener.ae_title, ours.listener.port)
        assert {host, ours.destinations[0].host} < services.keys()
        route = [str(DEPLOY / "compose" / Path(theirs["LuaScripts"][0]).name)]
        with orthanc(tmp_path / "orthanc", node.port, route=False, LuaScripts=route) as pacs:
            places = {
                "11112": node.port,
                "4242": pacs.port,
                "8080": web,
                "/var/lib/dicom-node": ".",
            }
            node.config.write_text(localised("compose/dicom-node.toml", **places))
            node.start()
            for image in (chest(), *ct()):
                pacs.store(image)
            node.await_destination(delivered=4)
        check = re.search(r"HEALTHCHECK .* CMD (.*)", localised("container/Dockerfile"))[1]
        node.run(*json.loads(check)[1:])
        with requests.Session() as session:
            session.trust_env, session.verify = False, str(tmp_path / "console.pem")
            session.headers["Authorization"] = f"Bearer {node.run('token').strip()}"
            metrics = session.get(f"https://localhost:{web}/metrics").text
    eventually(lambda: not node.status.running)
    node.run(*json.loads(check)[1:], status=1)

    calls = re.findall(r'sin6?_port=htons\((\d+)\).*?"(.*?)"', (tmp_path / "calls").read_text())
    assert set(calls) == {(str(pacs.port), "127.0.0.1")}
    queries = "".join(localised(f"monitoring/{name}") for name in ("alerts.yml", "dashboard.json"))
    used = set(re.findall(r"dicom_node_\w+", queries))
    assert len(used) > 8
    assert used <= set(re.findall(r"^dicom_node_\w+", metrics, re.M))
    for analysis in re.findall(r'analysis=\\"(\w+)', queries):
        assert f'analysis="{analysis}"' in metrics


def test_the_manifests_start_a_cluster(tmp_path, database_server, pacs):
    for file, name in zip(certified("console"), ("tls.crt", "tls.key"), strict=True):
        shutil.copy(file, name)
    listener, worker = Node(tmp_path / "listener"), Node(tmp_path / "worker")
    with Redis() as redis, listener, worker:
        secret = {
            "DICOM_NODE_CLUSTER__DATABASE_URL": database_server.new_database(),
            "DICOM_NODE_CLUSTER__BROKER_URL": redis.url,
            "DICOM_NODE_WEB__TOKEN": "a-token-of-some-length",
            "DICOM_NODE_DATA_DIR": str(tmp_path / "data"),
        }
        places = {"11112": listener.port, "= 104": f"= {pacs.port}", "8080": free_port()}
        for pod in (listener, worker):
            manifest = next(yaml.safe_load_all(localised(f"kubernetes/{pod.folder.name}.yaml")))
            (container,) = manifest["spec"]["template"]["spec"]["containers"]
            (pod.verb,) = container["args"]
            pod.environment = secret | {x["name"]: min(x["value"], "1") for x in container["env"]}
            files = {"/etc/dicom-node-tls": tmp_path}
            pod.config.write_text(localised("kubernetes/dicom-node.toml", **places | files))
            pod.launch()
        listener.await_ready()
        assert listener.send(chest()) == [0]
        assert len(pacs.take(2)) == 2
        assert (listener.workers, len(worker.workers)) == ([], 1)
