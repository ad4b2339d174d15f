"""The job queue: a row for each station and kind of work, which says when that is next due.

Asking twice for a job runs it once. A worker leases the jobs that it takes, so that replicas share
the work, and a crash only delays it.
"""

import secrets
import time
from collections.abc import Mapping, Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple

import sqlalchemy as sa

from app.platform import state
from app.platform.tables import alerts, jobs

LEASE_S = 10
NEVER_S = 1e18

# Replicas' clocks differ a little; without this they would undo each other's rollovers.
CLOCK_SKEW_S = 60


class Kind(StrEnum):
    REPORT = "report"  # the station's values have changed, so other jobs must be asked for
    FORECAST = "forecast"
    ALERTS = "alerts"
    AREAS = "areas"  # the alerts of an area that a rule has named


class Priority(IntEnum):
    """How pressing a job is. It is stored as the due time, so it precedes any of the clock's."""

    OBSERVED = 0  # the station has just reported
    ALERTED = 1  # its alert may lean on another's report
    ROUTINE = 2


class Lease(NamedTuple):
    kind: Kind
    holder: str
    station_ids: list[str]


class Backlog(NamedTuple):
    due: int
    last_finished_s: float


_job = jobs.c
_OF_KIND = _job.kind == sa.bindparam("of_kind")
_CHOSEN = _job.station_id.in_(sa.bindparam("ids"))
_NOW = sa.bindparam("now", type_=sa.Double)
# The second is a job that was done by a clock that has since been set back.
_IS_DUE = (_job.due_s <= _NOW) | (_job.done_at_s > _NOW + CLOCK_SKEW_S)
_PRIORITY = sa.bindparam("priority", type_=sa.Double)
_ASK = (
    jobs.update()
    .where(_OF_KIND)
    .values(
        due_s=sa.case((_job.due_s < _PRIORITY, _job.due_s), else_=_PRIORITY),
        asked=sa.bindparam("change"),
    )
)
_ASK_CHOSEN = _ASK.where(_CHOSEN)
_ASK_ALERTED = _ASK.where(
    _job.station_id.in_(sa.select(alerts.c.station_id).where(alerts.c.status == "active"))
)
_DUE = sa.select(_job.station_id).where(_OF_KIND, _IS_DUE)
_DUE_CHOSEN = _DUE.where(_CHOSEN)
_WANTED = _DUE.where(_job.due_s <= sa.bindparam("latest"))
_UNFINISHED = _WANTED.where(
    _CHOSEN, (_job.seen < sa.bindparam("change")) | (_job.asked <= _job.seen)
)
# The longest since it was last done comes first, or a busy network would starve its last stations.
_FREE = (
    _WANTED.where(_job.leased_until_s <= sa.bindparam("system_now"))
    .order_by(_job.due_s, _job.finished_s, _job.station_id)
    .limit(sa.bindparam("most"))
)
_LEASE = (
    jobs.update()
    .where(_OF_KIND, _CHOSEN)
    .values(holder=sa.bindparam("by"), leased_until_s=sa.bindparam("until"))
)
_RELEASE = _LEASE.where(_job.holder == sa.bindparam("held_by"))
_FINISH = (
    jobs.update()
    .where(_OF_KIND, _CHOSEN)
    .values(
        due_s=sa.case(
            (_job.asked <= sa.bindparam("last_seen"), sa.bindparam("next", type_=sa.Double)),
            else_=_job.due_s,
        ),
        seen=sa.bindparam("last_seen"),
        done_at_s=_NOW,
        finished_s=sa.bindparam("system_now"),
    )
)
_BACKLOG = sa.select(
    _job.kind, sa.func.count().filter(_IS_DUE), sa.func.max(_job.finished_s)
).group_by(_job.kind)


def add(
    connection: sa.Connection,
    station_ids: Sequence[str],
    kinds: Sequence[Kind] = (Kind.REPORT, Kind.FORECAST, Kind.ALERTS),
) -> None:
    """Give new stations their jobs, which are due at once."""
    change = state.count_change(connection)
    rows = [
        {"kind": kind, "station_id": id_, "asked": change}
        | {"due_s": NEVER_S if kind is Kind.REPORT else Priority.ROUTINE}
        for kind in kinds
        for id_ in station_ids
    ]
    if rows:
        connection.execute(jobs.insert(), rows)


def add_areas(connection: sa.Connection, ids: Sequence[str]) -> None:
    known = set(connection.scalars(sa.select(_job.station_id).where(_job.kind == Kind.AREAS)))
    add(connection, [id_ for id_ in ids if id_ not in known], [Kind.AREAS])


def ask(
    connection: sa.Connection,
    kind: Kind,
    station_ids: Sequence[str] | None = None,
    priority: Priority = Priority.ROUTINE,
) -> None:
    """Make these stations' jobs due, or every station's."""
    if station_ids is None:
        connection.execute(_ASK, _asking(connection, kind, priority))
    elif station_ids:
        connection.execute(_ASK_CHOSEN, _asking(connection, kind, priority) | {"ids": station_ids})


def ask_where_alerted(connection: sa.Connection) -> None:
    connection.execute(_ASK_ALERTED, _asking(connection, Kind.ALERTS, Priority.ALERTED))


def ask_everything(connection: sa.Connection) -> None:
    for kind in (Kind.FORECAST, Kind.ALERTS, Kind.AREAS):
        ask(connection, kind)


class Selection(NamedTuple):
    """The due jobs of a kind, at a time by the service's clock."""

    kind: Kind
    now_s: float
    latest_s: float = NEVER_S  # leaves out lower priorities

    def parameters(self) -> dict[str, object]:
        times = {"now": self.now_s, "latest": float(self.latest_s), "system_now": time.time()}
        return {"of_kind": self.kind, **times}


def due(connection: sa.Connection, selection: Selection) -> list[str]:
    """Return the stations of these jobs, whether or not a worker has taken them."""
    return list(connection.scalars(_WANTED, selection.parameters()))


def unfinished(
    connection: sa.Connection, selection: Selection, ids: Sequence[str], change: int
) -> list[str]:
    """Return those of these stations whose job is due, and has yet to take in this change."""
    chosen = selection.parameters() | {"ids": ids, "change": change}
    return list(connection.scalars(_UNFINISHED, chosen))


def due_among(connection: sa.Connection, kind: Kind, ids: Sequence[str], now_s: float) -> list[str]:
    return list(connection.scalars(_DUE_CHOSEN, {"of_kind": kind, "ids": ids, "now": now_s}))


def free(connection: sa.Connection, selection: Selection, most: int) -> list[str]:
    """Return the stations of the most pressing of these jobs that no worker has taken."""
    return list(connection.scalars(_FREE, selection.parameters() | {"most": most}))


def lease(connection: sa.Connection, selection: Selection, most: int) -> Lease:
    taken = Lease(selection.kind, secrets.token_hex(8), free(connection, selection, most))
    holding = {"by": taken.holder, "until": time.time() + LEASE_S}
    connection.execute(_LEASE, {"of_kind": taken.kind, "ids": taken.station_ids} | holding)
    return taken


def release(connection: sa.Connection, taken: Lease) -> bool:
    """End a lease, and say whether it was still held. If not, another worker has the jobs."""
    chosen = {"of_kind": taken.kind, "ids": taken.station_ids, "held_by": taken.holder}
    released = connection.execute(_RELEASE, chosen | {"by": "", "until": 0.0})
    return released.rowcount == len(taken.station_ids)


def release_all(connection: sa.Connection) -> None:
    connection.execute(jobs.update().where(_job.holder != "").values(holder="", leased_until_s=0))


def finish(
    connection: sa.Connection, kind: Kind, next_due_s: Mapping[str, float], seen: int, now_s: float
) -> None:
    """Set when the jobs are next due. One that was asked for after the change `seen` stays due."""
    by_time: dict[float, list[str]] = {}
    for station_id, due_s in next_due_s.items():
        by_time.setdefault(due_s, []).append(station_id)
    shared = {"of_kind": kind, "last_seen": seen, "now": now_s, "system_now": time.time()}
    for due_s, ids in by_time.items():
        connection.execute(_FINISH, shared | {"ids": ids, "next": due_s})


def backlogs(connection: sa.Connection, now_s: float) -> dict[Kind, Backlog]:
    rows = connection.execute(_BACKLOG, {"now": now_s})
    return {Kind(kind): Backlog(count, finished_s) for kind, count, finished_s in rows}


def _asking(connection: sa.Connection, kind: Kind, priority: Priority) -> dict[str, object]:
    return {"of_kind": kind, "priority": float(priority), "change": state.count_change(connection)}
