"""Receiving alone, from DCMTK's storescu."""

import os
import signal
import subprocess
from contextlib import ExitStack
from functools import partial

from tests.benchmarks.figures import in_turn, ratio, spread, timed
from tests.benchmarks.inputs import Series, radiograph, written
from tests.benchmarks.peers import BASELINE
from tests.support.node import AE_TITLE, Node
from tests.support.peers import orthanc, server, storescp
from tests.support.programs import free_port, program
from training.evaluation.tables import table


def storescu(port, files, senders):
    command = program("storescu"), "-R", "-aec", AE_TITLE, "127.0.0.1", str(port)
    running = [subprocess.Popen([*command, *files[n::senders]]) for n in range(senders)]
    assert not any(each.wait() for each in running)


def receiving(folder):
    loads = {
        "300 CT slices": Series(300).write,
        "20 radiographs of 15 MB": partial(written, radiograph(2816, 2664), 20),
    }

    def sent(port, load, senders):
        files = loads[load](folder / load)  # over the last: ext4 is slow just after deletions
        os.sync()  # nobody pays for what another left unwritten
        return timed(storescu, port, files, senders)

    with ExitStack() as stack:
        node, stock = stack.enter_context(Node(folder / "node")), free_port()
        node.start("[ct]\nquiet_seconds = 3600\n[limits]\njob_seconds = 3600")
        os.kill(node.workers[0], signal.SIGSTOP)  # the others analyse nothing either
        stack.enter_context(server(stock, *BASELINE, "store", "--port", stock, "--out", folder))
        ports = {
            "Node": node.port,
            "pynetdicom": stock,
            "Orthanc": stack.enter_context(orthanc(folder / "orthanc")).port,
            "storescp": stack.enter_context(storescp(folder / "storescp")),
        }
        rows = {}
        for name in loads:
            for senders in (1, 8):
                turns = {peer: partial(sent, port, name, senders) for peer, port in ports.items()}
                seconds = in_turn(turns, 3)
                ratios = (ratio(seconds[x], seconds["Node"]) for x in ("pynetdicom", "Orthanc"))
                cells = {peer: spread(values) for peer, values in seconds.items()}
                rows[f"{name}, {senders} sending"] = cells | {"Ratios": ", ".join(ratios)}
    return table("Receiving, ms", rows)
