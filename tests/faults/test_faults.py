"""Short, seeded runs of the scenarios. The long ones: python -m tests.faults"""

import pytest

from tests.faults import scenarios
from tests.faults.rig import Rig
from tests.support.programs import eventually


def test_one_node_through_every_fault(tmp_path):
    with Rig(tmp_path) as rig:
        scenarios.drop_in_mid_object(rig, 10, seed=1)
        scenarios.upset_the_pacs(rig, 2, seed=1)
        rig.check()
        scenarios.fill_the_disk(rig, 3)
        rig.check()
        scenarios.kill(rig, 6, seed=1)
        rig.check()


def test_twenty_senders_among_probes_and_idle_connections(tmp_path):
    with Rig(tmp_path) as rig:
        marks = scenarios.flood(rig, 200)
        rig.check()
    (early_megabytes, early_files), (megabytes, files) = marks[4][0], marks[-1][0]
    assert megabytes < early_megabytes + 25
    assert files < early_files + 10


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_through_kills_and_restarts_of_its_broker_and_database(tmp_path, database_server):
    with Rig(tmp_path, database_server.new_database()) as rig:
        with scenarios.under_load(rig):
            eventually(lambda: all(machine.events("analysed") for machine in rig.machines[2:]))
            assert all(listener.events("received") for listener in rig.listeners)
            rig.machines[2].kill()
            rig.redis.restart()
            database_server.stop()
            assert rig.send() == 0
            database_server.start()
            rig.machines[2].start()
        scenarios.kill(rig, 2, seed=2)
        scenarios.upset_the_pacs(rig, 1, seed=2)
        rig.check()
        assert rig.send(2, rig.listeners[1]) == 2
        eventually(lambda: rig.machines[2].events("woken") + rig.machines[3].events("woken"))
        assert {check["result"] for check in rig.node.ask("doctor")} <= {"ok", "warning"}
        for machine in rig.machines:
            assert machine.stop() == 0
