"""Stored runs: a row for each model, run and station.

`days` holds its `RUN_DAY`s, compressed. `periods` holds what was given, for a shorter time: the
count of members, then each period's availability, start and end, then its rain, also compressed.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from app.platform.dialects import upsert
from app.platform.tables import guidance_runs
from app.science.loggers import DAY_S
from app.science.raindays import Calendar
from app.science.runs import RUN_DAY, Periods, RunDays, rain_days

PERIODS_KEPT_FOR = timedelta(days=10)

# No run that covers a day starts this long before it, and is still of use.
_FURTHEST_S = 20 * DAY_S

_run = guidance_runs.c
_COVERING = sa.select(_run.model, _run.station_id, _run.run_s, _run.days).where(
    _run.station_id.in_(sa.bindparam("ids")),
    _run.run_s.between(sa.bindparam("from_s"), sa.bindparam("to_s")),
    _run.last_day >= sa.bindparam("first"),
)


class Held(NamedTuple):
    """What is stored of one model."""

    model: str
    runs: int
    stations: int
    first_run_s: int
    last_run_s: int


def encode(
    model: str, periods: Periods, calendars: Mapping[str, Calendar], now: datetime
) -> list[dict[str, Any]]:
    """Return the rows for sorted periods."""
    places, days = rain_days(periods, calendars)
    times_s = np.column_stack([periods.available_s, periods.start_s, periods.end_s]).astype("<i8")
    members, rows = np.array(periods.rain_mm.shape[1], "<i8").tobytes(), []
    for first, end in pairwise([*np.flatnonzero(periods.starts_a_run()).tolist(), len(periods)]):
        its = days[slice(*places.searchsorted([first, end]))]
        given = (
            members
            + times_s[first:end].tobytes()
            + periods.rain_mm[first:end].astype("<f4").tobytes()
        )
        rows.append(
            {
                "station_id": periods.station[first],
                "run_s": int(periods.run_s[first]),
                "model": model,
                "last_day": its["day"][-1].item() if len(its) else None,
                "days": zlib.compress(its.tobytes(), 1),
                "periods": zlib.compress(given, 1),
                "received_at": now,
            }
        )
    return rows


def save(connection: sa.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
    upsert(connection, guidance_runs, rows)


def periods_of(
    connection: sa.Connection,
    ids: Sequence[str],
    model: str | None = None,
    runs_s: Sequence[int] | None = None,
) -> Iterator[tuple[str, Periods]]:
    """Yield the periods that are still kept, a model's run at a station at a time."""
    chosen = sa.select(_run.model, _run.station_id, _run.run_s, _run.periods)
    chosen = chosen.where(_run.station_id.in_(ids), _run.periods.is_not(None))
    chosen = chosen.where(_run.model == model) if model else chosen
    chosen = chosen.where(_run.run_s.in_(runs_s)) if runs_s else chosen
    for name, id_, run_s, body in connection.execute(
        chosen.order_by(_run.model, _run.run_s, _run.station_id)
    ):
        data = zlib.decompress(body)
        members = int.from_bytes(data[:8], "little")
        count = (len(data) - 8) // (24 + 4 * members)
        available_s, start_s, end_s = np.frombuffer(data, "<i8", 3 * count, 8).reshape(-1, 3).T
        rain_mm = np.frombuffer(data, "<f4", offset=8 + 24 * count).reshape(count, members)
        yield (
            name,
            Periods(
                np.full(count, id_, object),
                np.full(count, run_s),
                available_s,
                start_s,
                end_s,
                rain_mm,
            ),
        )


def days_only(
    connection: sa.Connection, ids: Sequence[str], model: str, runs_s: Sequence[int]
) -> dict[tuple[str, int], bytes]:
    """Return the stored days of those of these runs whose periods are no longer kept."""
    chosen = (
        _run.station_id.in_(ids),
        _run.run_s.in_(runs_s),
        _run.model == model,
        _run.periods.is_(None),
    )
    rows = connection.execute(sa.select(_run.station_id, _run.run_s, _run.days).where(*chosen))
    return {(id_, run_s): days for id_, run_s, days in rows}


def with_earlier_days(row: dict[str, Any], earlier: bytes) -> dict[str, Any]:
    """Return a row with those of a run's stored days that it does not give again."""
    days = np.frombuffer(zlib.decompress(row["days"]) + zlib.decompress(earlier), RUN_DAY)
    days = days[np.unique(days["day"], return_index=True)[1]]
    last_day = days["day"][-1].item() if len(days) else None
    # Without its periods, or a later piece would be taken for all that the run has besides them.
    return row | {"days": zlib.compress(days.tobytes(), 1), "last_day": last_day, "periods": None}


def load(
    connection: sa.Connection, ids: Sequence[str], first: date, last: date
) -> dict[str, RunDays]:
    """Return each model's runs that may cover these days, or start within them."""
    first_s, last_s = (DAY_S * int(np.datetime64(day).astype(np.int64)) for day in (first, last))
    chosen = {
        "ids": ids,
        "first": first,
        "from_s": first_s - _FURTHEST_S,
        "to_s": last_s + 2 * DAY_S,
    }
    columns, by_model = {id_: column for column, id_ in enumerate(ids)}, defaultdict(list)
    for model, id_, run_s, days in connection.execute(_COVERING, chosen):
        by_model[model].append((columns[id_], run_s, zlib.decompress(days)))
    found = {}
    for model, rows in by_model.items():
        station, run_s, days = zip(*rows, strict=True)
        counts = np.array([*map(len, days)]) // RUN_DAY.itemsize
        figures = np.frombuffer(b"".join(days), RUN_DAY)
        found[model] = RunDays(ids, np.repeat(station, counts), np.repeat(run_s, counts), figures)
    return found


def models(connection: sa.Connection) -> list[str]:
    """Return the models' names. It steps through the index, and so reads few rows."""
    names, first = list[str](), sa.select(sa.func.min(_run.model))
    while name := connection.scalar(first.where(_run.model > (names[-1] if names else ""))):
        names.append(name)
    return names


def last_run_s(connection: sa.Connection, model: str) -> int:
    return connection.scalar(sa.select(sa.func.max(_run.run_s)).where(_run.model == model)) or 0


def held(connection: sa.Connection) -> list[Held]:
    runs, stations = (sa.func.count(each.distinct()) for each in (_run.run_s, _run.station_id))
    chosen = sa.select(_run.model, runs, stations, sa.func.min(_run.run_s), sa.func.max(_run.run_s))
    return [
        Held(*row) for row in connection.execute(chosen.group_by(_run.model).order_by(_run.model))
    ]


def station_ids(
    connection: sa.Connection, model: str | None = None, run_s: int | None = None
) -> list[str]:
    """Return the stations that have any run, or this one."""
    chosen = sa.select(_run.station_id).distinct()
    return list(
        connection.scalars(
            chosen.where(_run.model == model, _run.run_s == run_s) if model else chosen
        )
    )


def prune(connection: sa.Connection, model: str, kept_days: int, now: datetime) -> None:
    """Runs are counted back from the model's latest, so that an old archive can be learnt from."""
    its = _run.model == model
    oldest_s = last_run_s(connection, model) - kept_days * DAY_S
    connection.execute(guidance_runs.delete().where(its, _run.run_s < oldest_s))
    old = _run.received_at < now - PERIODS_KEPT_FOR, _run.periods.is_not(None)
    connection.execute(guidance_runs.update().where(*old).values(periods=None))


def delete(connection: sa.Connection, model: str) -> int:
    return connection.execute(guidance_runs.delete().where(_run.model == model)).rowcount
