"""What can go wrong. Each takes a rig, and leaves it to recover by itself."""

import os
import random
import resource
import signal
import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.images import chest
from tests.support.peers import ABORT, recorded
from tests.support.programs import eventually


@contextmanager
def under_load(rig):
    stopped = threading.Event()
    threads = rig.keep_sending(stopped)
    try:
        yield
    finally:
        stopped.set()
        for thread in threads:
            thread.join()


def kill(rig, count, seed):
    """By turns a worker process, and the process that listens and sends or feeds the workers."""
    rng, killed = random.Random(seed), Counter()
    with under_load(rig):
        for number in range(count):
            time.sleep(rng.uniform(0.2, 1.2))
            if number % 2:
                machine = rng.choice(rig.machines)
                machine.process.kill()  # its workers are left to find out
                machine.process.wait()
                machine.start()  # as systemd would
                killed[machine.verb] += 1
            else:
                os.kill(rng.choice(eventually(lambda: living_workers(rig))), signal.SIGKILL)
                killed["worker process"] += 1
    return dict(killed)


def living_workers(rig):
    def is_alive(pid):
        status = Path(f"/proc/{pid}/stat")
        return status.exists() and ") Z " not in status.read_text()

    return [pid for machine in rig.machines for pid in machine.workers if is_alive(pid)]


def upset_the_pacs(rig, seconds, seed):
    """Slow, refusing, aborting before its answer and in mid-transfer, and down."""
    rng = random.Random(seed)
    rig.pacs.answer = lambda _: time.sleep(rng.random() / 3) or rng.choice([0, 0xA700, ABORT])
    with under_load(rig):
        time.sleep(seconds)
        rig.pacs.answer, rig.pacs.cuts_off = lambda _: 0, True
        eventually(lambda: rig.pacs.cut_off > 1)
        rig.pacs.__exit__()
        eventually(lambda: "cannot be reached" in (rig.node.status.destinations[0].problem or ""))
        rig.start_pacs()


def fill_the_disk(rig, seconds):
    """No process of the node can make a file grow, the ledger and the log among them."""

    def limit(size):
        for pid in (*living_workers(rig), *(machine.process.pid for machine in rig.machines)):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    assert rig.send(12) == 12
    limit(0)
    assert rig.send() == 0
    time.sleep(seconds)
    assert rig.missing
    limit(resource.RLIM_INFINITY)
    assert rig.send() == 1


def drop_in_mid_object(rig, count, seed):
    talk, rng = recorded(chest()), random.Random(seed)
    with under_load(rig):
        for _ in range(count):
            with socket.create_connection(("127.0.0.1", rig.node.port)) as sender:
                sender.sendall(talk[: rng.randrange(1000, len(talk) - 11)])
        eventually(lambda: len(rig.node.events("association broken")) >= count / 2)


def flood(rig, images, senders=20):
    """With port probes and idle connections. Returns the MB and open files after each tenth."""
    address, marks = ("127.0.0.1", rig.node.port), []
    with ThreadPoolExecutor(senders) as pool:
        for _ in range(10):
            with ExitStack() as idle:
                for _ in range(50):
                    idle.enter_context(socket.create_connection(address))
                share = images // senders // 10
                sending = [pool.submit(rig.send, share) for _ in range(senders)]
                while not all(each.done() for each in sending):
                    socket.create_connection(address).close()
                    time.sleep(0.02)
            eventually(lambda: len(rig.missing) < 20, 600, pause=0.25)
            marks.append(footprint(rig))
    assert (len(rig.acknowledged), rig.refusals) == (images, 0)
    return marks


def footprint(rig):
    """Of the listener's process and of its workers: the MB, and the open files."""

    def of(pid):
        resident = Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]
        return int(resident) // 1000, len(list(Path(f"/proc/{pid}/fd").iterdir()))

    return [of(pid) for pid in (rig.node.process.pid, *living_workers(rig))]
