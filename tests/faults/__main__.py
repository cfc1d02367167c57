"""The long runs: python -m tests.faults [kills] [upsets] [flood] [--cluster] [--seed N]"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.faults import scenarios
from tests.faults.rig import Rig
from tests.support.cluster import postgresql


def upsets(rig, options):
    scenarios.drop_in_mid_object(rig, 200, options.seed)
    scenarios.upset_the_pacs(rig, 30, options.seed)
    rig.check()
    scenarios.fill_the_disk(rig, 45)


RUNS = {
    "kills": lambda rig, options: scenarios.kill(rig, options.kills, options.seed),
    "upsets": upsets,
    "flood": lambda rig, options: scenarios.flood(rig, options.images),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("runs", nargs="*", default=list(RUNS))
parser.add_argument("--cluster", action="store_true")
for option, default in (("--seed", 0), ("--kills", 200), ("--images", 10_000)):
    parser.add_argument(option, type=int, default=default)
options = parser.parse_args()
for name in options.runs:
    with ExitStack() as stack:
        folder, started = Path(stack.enter_context(tempfile.TemporaryDirectory())), time.monotonic()
        url = stack.enter_context(postgresql()).new_database() if options.cluster else None
        rig = stack.enter_context(Rig(folder, url))
        seen = RUNS[name](rig, options)
        rig.check(600)
        minutes, count = (time.monotonic() - started) / 60, len(rig.acknowledged)
        print(f"{name}: {count} images, none lost or doubled, in {minutes:.1f} min", seen or "")
