"""Trials in groups, and tables in Markdown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from training.data.cases import Case
from training.evaluation.trials import Trial

Cells = dict[str, str]
Groups = dict[str, list[Trial]]


def table(title: str, rows: Mapping[str, Mapping[str, str]]) -> str:
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    lines = [["", *columns], ["---"] * (len(columns) + 1)]
    lines += [[name, *(cells.get(c, "") for c in columns)] for name, cells in rows.items()]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def grouped(trials: Iterable[Trial], key: Callable[[Case], str]) -> Groups:
    """Trials with an empty key are in no group."""
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial.case)].append(trial)
    return {name: groups[name] for name in sorted(groups) if name}
