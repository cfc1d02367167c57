"""Prometheus metrics. They come from the ledger, so every listener of a cluster gives the same."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from dicom_node.ledger import tallies
from dicom_node.ledger.tables import State
from dicom_node.operations.admin import Admin
from dicom_node.operations.status import Status, status_of

_OF_DESTINATION = {
    "waiting": "Results on their way",
    "oldest_waiting_seconds": "Age of the oldest result on its way",
    "held": "Results held back",
    "to_withdraw": "Results listed for withdrawal",
    "paused": "Whether delivery is paused",
}
_OUTCOMES = State.ANALYSED, State.DECLINED, State.DUPLICATE, State.FAILED


def render_metrics(admin: Admin) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Ledger(admin))
    return generate_latest(registry)


@dataclass(frozen=True, eq=False)
class _Ledger(Collector):
    admin: Admin

    def collect(self) -> Iterator[Metric]:
        status = status_of(self.admin)
        with self.admin.ledger.reading() as connection:
            totals = tallies.read(connection)
        yield from _gauges(status)
        outcomes = {state: totals[tallies.JOBS].get(state, 0) for state in _OUTCOMES}
        yield _counter("outcomes", "Jobs that have ended", ["outcome"], outcomes)
        delivered = {each.name: each.delivered for each in status.destinations}
        yield _counter("delivered", "Results delivered", ["destination"], delivered)
        about = "Answers on live studies, abstentions among them"
        yield _counter("verdicts", about, ["analysis", "verdict"], totals[tallies.VERDICTS])
        stages = HistogramMetricFamily("dicom_node_stage_seconds", "Time taken", labels=["stage"])
        for stage in tallies.STAGES:
            counts = accumulate(totals[stage].get(str(bound), 0) for bound in tallies.BUCKETS)
            buckets = list(zip(map(floatToGoString, tallies.BUCKETS), counts, strict=True))
            stages.add_metric([stage], buckets, totals[stage].get(tallies.SUM, 0))
        yield stages


def _gauges(status: Status) -> Iterator[Metric]:
    queue = GaugeMetricFamily("dicom_node_jobs", "Jobs in this state now", labels=["state"])
    for state in (State.WAITING, State.ACTIVE, State.FAILED):
        queue.add_metric([state], status.jobs[state])
    yield queue
    for name, about, value in (
        ("oldest_due_seconds", "How long a job has waited for a worker", status.oldest_due_seconds),
        ("last_arrival_timestamp_seconds", "When an object last came", status.last_arrival or 0),
        ("free_bytes", "Free space in the data folder", (status.free_megabytes or 0) << 20),
    ):
        yield GaugeMetricFamily(f"dicom_node_{name}", about, value)
    for name, about in _OF_DESTINATION.items():
        gauge = GaugeMetricFamily(f"dicom_node_delivery_{name}", about, labels=["destination"])
        for each in status.destinations:
            gauge.add_metric([each.name], getattr(each, name))
        yield gauge


def _counter(name: str, about: str, labels: list[str], amounts: Mapping[Any, float]) -> Metric:
    counter = CounterMetricFamily(f"dicom_node_{name}", about, labels=labels)
    for label, amount in amounts.items():
        counter.add_metric(label.split(":", len(labels) - 1), amount)
    return counter
