"""The ledger at a glance. It can be asked whether or not the node is running."""

from contextlib import closing
from dataclasses import dataclass, field

from filelock import FileLock, Timeout
from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DatabaseError

from dicom_node.config import Config
from dicom_node.ledger.database import DATABASE, Ledger, LedgerError
from dicom_node.ledger.tables import State, instances, jobs, outbox

LOCK = "node.lock"
_RECENT = 5


@dataclass(frozen=True)
class DestinationStatus:
    name: str
    configured: bool
    waiting: int = 0
    delivered: int = 0
    problem: str | None = None


@dataclass(frozen=True)
class UnreportedJob:
    job: int
    sop_instance_uid: str
    state: str
    reason: str


@dataclass(frozen=True)
class Status:
    running: bool
    jobs: dict[str, int]
    destinations: list[DestinationStatus]
    recently_unreported: list[UnreportedJob] = field(default_factory=list)


def read_status(config: Config) -> Status:
    counts = {state.value: 0 for state in State if state != State.DELIVERED}
    configured = [destination.name for destination in config.destinations]
    try:
        if not (config.data_dir / DATABASE).exists():
            return Status(False, counts, [DestinationStatus(name, True) for name in configured])
        with closing(Ledger(config.data_dir)) as ledger, ledger.engine.connect() as connection:
            by_state = select(jobs.c.state, func.count()).group_by(jobs.c.state)
            counts |= dict(connection.execute(by_state).all())
            destinations = _destinations(connection, configured)
            return Status(_is_running(config), counts, destinations, _unreported(connection))
    except (DatabaseError, OSError) as error:
        cause = error.orig if isinstance(error, DatabaseError) else error
        raise LedgerError(f"the ledger in {config.data_dir} cannot be read: {cause}") from error


def _is_running(config: Config) -> bool:
    try:
        with FileLock(config.data_dir / LOCK, blocking=False):
            return False
    except Timeout:
        return True


def _destinations(connection: Connection, configured: list[str]) -> list[DestinationStatus]:
    key = outbox.c.destination, outbox.c.state
    counts = {
        (name, state): count
        for name, state, count in connection.execute(select(*key, func.count()).group_by(*key))
    }
    statuses = []
    for name in dict.fromkeys([*configured, *(name for name, _ in counts)]):
        problem = (
            select(outbox.c.reason)
            .where(outbox.c.destination == name, outbox.c.due_at.is_not(None))
            .where(outbox.c.reason.is_not(None))
            .order_by(outbox.c.due_at.desc())
        )
        waiting = counts.get((name, State.WAITING), 0) + counts.get((name, State.ACTIVE), 0)
        delivered = counts.get((name, State.DELIVERED), 0)
        if waiting or name in configured:
            latest = connection.scalar(problem.limit(1))
            statuses.append(DestinationStatus(name, name in configured, waiting, delivered, latest))
    return statuses


def _unreported(connection: Connection) -> list[UnreportedJob]:
    """The latest of each kind, so that a stream of declined objects cannot hide a failure."""
    first = select(func.min(instances.c.sop_instance_uid)).where(instances.c.job_id == jobs.c.id)
    columns = jobs.c.id, first.scalar_subquery(), jobs.c.state, jobs.c.reason
    latest = select(*columns).order_by(jobs.c.id.desc()).limit(_RECENT)
    return [
        UnreportedJob(*row)
        for state in (State.FAILED, State.DECLINED)
        for row in connection.execute(latest.where(jobs.c.state == state))
    ]
