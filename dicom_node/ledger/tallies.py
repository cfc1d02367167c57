"""Running totals since the ledger began. They are kept in the transactions that they count."""

import bisect
import math
from collections import defaultdict

from sqlalchemy import Connection, select, text

from dicom_node.ledger.tables import tallies

JOBS, DELIVERED, VERDICTS = "jobs", "delivered", "verdicts"
STAGES = "wait", "analyse", "deliver"
BUCKETS = 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600, math.inf
SUM = "sum"

Tally = tuple[str, str, float]
_ADD = text(
    "INSERT INTO tallies (name, label, amount) VALUES (:name, :label, :amount)"
    " ON CONFLICT (name, label) DO UPDATE SET amount = tallies.amount + excluded.amount"
)


def add(connection: Connection, *amounts: Tally) -> None:
    connection.execute(_ADD, [{"name": n, "label": x, "amount": a} for n, x, a in amounts])


def timing(stage: str, seconds: float) -> tuple[Tally, Tally]:
    bucket = BUCKETS[bisect.bisect_left(BUCKETS, seconds)]
    return (stage, str(bucket), 1), (stage, SUM, max(seconds, 0))


def read(connection: Connection) -> dict[str, dict[str, float]]:
    totals: dict[str, dict[str, float]] = defaultdict(dict)
    for name, label, amount in connection.execute(select(tallies)):
        totals[name][label] = amount
    return totals
