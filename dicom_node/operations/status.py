"""The ledger at a glance. It takes no longer for a ledger of years."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, func, select

from dicom_node.config import Config
from dicom_node.ledger import tallies
from dicom_node.ledger.lock import is_held
from dicom_node.ledger.tables import (
    LIVE,
    State,
    destinations,
    instance_of_job,
    instances,
    jobs,
    outbox,
)
from dicom_node.operations.admin import Admin, NoLedger, as_admin

_RECENT = 5
_JOBS_NOW = State.WAITING, State.ACTIVE, State.FAILED
_JOBS_EVER = State.ANALYSED, State.DECLINED, State.DUPLICATE
_NO_JOBS = {x.value: 0 for x in (State.WAITING, State.ACTIVE, *_JOBS_EVER, State.FAILED)}
_ON_THE_WAY = State.WAITING, State.ACTIVE, State.COMMITTING


@dataclass(frozen=True)
class DestinationStatus:
    name: str
    configured: bool
    waiting: int = 0
    delivered: int = 0
    problem: str | None = None
    paused: bool = False
    held: int = 0
    to_withdraw: int = 0
    oldest_waiting_seconds: float = 0

    @property
    def remark(self) -> str | None:
        if not self.configured:
            return "not in the configuration, so nothing is sent"
        return "paused" if self.paused else self.problem


@dataclass(frozen=True)
class UnreportedJob:
    job: int
    sop_instance_uid: str
    state: str
    reason: str
    study: int


@dataclass(frozen=True)
class Status:
    running: bool
    jobs: dict[str, int]
    destinations: list[DestinationStatus]
    recently_unreported: list[UnreportedJob] = field(default_factory=list)
    trial: list[str] = field(default_factory=list)
    oldest_due_seconds: float = 0  # how long a live job has waited for a worker
    last_arrival: float | None = None
    free_megabytes: int | None = None


def read_status(config: Config) -> Status:
    try:
        with as_admin(config, "") as admin:
            return status_of(admin)
    except NoLedger:
        unused = [DestinationStatus(each.name, True) for each in config.destinations]
        return Status(False, dict(_NO_JOBS), unused)


def status_of(admin: Admin) -> Status:
    config, now = admin.config, admin.ledger.clock()
    by_state = select(jobs.c.state, func.count()).where(jobs.c.state.in_(_JOBS_NOW))
    live = jobs.c.lane.in_(LIVE), jobs.c.due_at.is_not(None)
    last = select(instances.c.received_at).order_by(instances.c.id.desc()).limit(1)
    with admin.ledger.reading() as connection:
        # In this order, so that a job that ends meanwhile is never counted twice.
        totals = tallies.read(connection)
        counts = _NO_JOBS | {x.value: int(totals[tallies.JOBS].get(x, 0)) for x in _JOBS_EVER}
        counts |= dict(connection.execute(by_state.group_by(jobs.c.state)).all())
        return Status(
            is_held(config.data_dir),
            counts,
            _destinations(connection, config, totals[tallies.DELIVERED], now),
            _unreported(connection),
            sorted(config.trial),
            max(now - (connection.scalar(select(func.min(jobs.c.due_at)).where(*live)) or now), 0),
            connection.scalar(last),
            admin.ledger.spool.free_megabytes(),
        )


def _destinations(
    connection: Connection, config: Config, delivered: dict[str, float], now: float
) -> list[DestinationStatus]:
    key = outbox.c.state, outbox.c.destination
    open_rows = outbox.c.state.in_([*_ON_THE_WAY, State.HELD, State.TO_WITHDRAW])
    grouped = connection.execute(select(*key, func.count()).where(open_rows).group_by(*key))
    counts = {(state, name): count for state, name, count in grouped}
    noted = {row.name: row for row in connection.execute(select(destinations))}
    configured, statuses = [each.name for each in config.destinations], []
    for name in dict.fromkeys([*configured, *(name for _, name in counts)]):
        owed = outbox.c.destination == name, outbox.c.due_at.is_not(None)
        refusals = select(outbox.c.reason).where(*owed, outbox.c.reason.is_not(None))
        problem = connection.scalar(refusals.order_by(outbox.c.due_at.desc()).limit(1))
        first = select(func.min(outbox.c.job_id + 0)).where(*owed).scalar_subquery()
        ready = select(func.coalesce(jobs.c.finished_at, jobs.c.started_at)).filter_by(id=first)
        waiting = sum(counts.get((state, name), 0) for state in _ON_THE_WAY)
        statuses.append(
            DestinationStatus(
                name,
                name in configured,
                waiting,
                int(delivered.get(name, 0)),
                (getattr(noted.get(name), "problem", None) or problem) if waiting else None,
                getattr(noted.get(name), "paused", False),
                counts.get((State.HELD, name), 0),
                counts.get((State.TO_WITHDRAW, name), 0),
                now - (connection.scalar(ready) or now),
            )
        )
    return statuses


def _unreported(connection: Connection) -> list[UnreportedJob]:
    """The latest of each kind, so that a stream of declined objects cannot hide a failure."""
    columns = jobs.c.id, instance_of_job, jobs.c.state, jobs.c.reason, jobs.c.study_id
    latest = select(*columns).order_by(jobs.c.id.desc()).limit(_RECENT)
    return [
        UnreportedJob(*row)
        for state in (State.FAILED, State.DECLINED)
        for row in connection.execute(latest.where(jobs.c.state == state))
    ]
