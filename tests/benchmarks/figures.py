"""Timing, and its cells in a table."""

import time
from pathlib import Path

import numpy as np

REPEATS = 5


def timed(action, *arguments, **options):
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def in_turn(contenders, repeats=REPEATS):
    """Each one's seconds. They take turns, after a round that warms them up."""
    rounds = [[contender() for contender in contenders.values()] for _ in range(repeats + 1)]
    return dict(zip(contenders, np.transpose(rounds[1:]), strict=True))


def spread(values, scale=1000):
    low, median, high = scale * np.quantile(values, [0, 0.5, 1])
    digits = int(median < 30)
    return f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def ratio(theirs, ours):
    return f"{np.median(theirs) / np.median(ours):.1f}"


def side_by_side(seconds):
    cells = {name: spread(values) for name, values in seconds.items()}
    return cells | {"Ratio": ratio(seconds["Baseline"], seconds["Node"])}


def peak_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


def processor_seconds(*pids):
    """Of all their threads, the finished ones too."""
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids)
    return sum(int(each[11]) + int(each[12]) for each in fields) / 100
