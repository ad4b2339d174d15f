"""Storing runs, loading what bears on some forecasts, and removing a model."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime
from itertools import pairwise

import numpy as np

from app.errors import ConflictError, NotFoundError
from app.guidance import lesson_queries, queries
from app.guidance.files.given import UNSTATED_S, Given, with_availability
from app.guidance.schemas import GuidanceReport, ModelRead
from app.models.fallback import LEADS
from app.models.guided import LESSON_LAG, Guidance
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind
from app.platform.state import Tokens
from app.runtime import Runtime
from app.science.loggers import DAY_S
from app.science.raindays import DAY
from app.science.runs import Periods, rain_days

MAX_MODELS = 20

# A transaction takes whole runs up to about so many rows, so that an archive holds up no report.
_ROWS_AT_ONCE = 1_000


def load(
    connection: Connection, tokens: Tokens, ids: Sequence[str], first: date, last: date
) -> Guidance | None:
    """Return the guidance for forecasts with these origins, or None if the store has none."""
    if not tokens.guidance:
        return None
    runs = queries.load(connection, ids, first + DAY, last + LEADS * DAY)
    return Guidance(runs, lesson_queries.load(connection, first - LESSON_LAG, last - LESSON_LAG))


def store(runtime: Runtime, given: Given, *, dry_run: bool = False) -> GuidanceReport:
    """Store checked runs, each whole or not at all, and have their stations' forecasts issued."""
    now, register = runtime.clock(), runtime.current_view().register
    calendars = {station.id: station.calendar for station in register}
    with runtime.database.read() as connection:
        if len({*queries.models(connection), *given.runs}) > MAX_MODELS:
            raise ConflictError(f"a store holds at most {MAX_MODELS} models; remove one")
    read = []
    for model, periods in given.runs.items():
        for part in () if dry_run else _whole_runs(periods):
            rows = queries.encode(model, with_availability(part, now), calendars, now)
            ids, runs_s = sorted({*part.station.tolist()}), np.unique(part.run_s).tolist()
            with runtime.database.write() as connection:
                if stored := [
                    each for _, each in queries.periods_of(connection, ids, model, runs_s)
                ]:
                    whole = _merged(Periods.join(stored), part, follows_on=given.from_grids)
                    rows = queries.encode(model, with_availability(whole, now), calendars, now)
                earlier = queries.days_only(connection, ids, model, runs_s)
                for place, row in enumerate(rows):
                    if days := earlier.get((row["station_id"], row["run_s"])):
                        rows[place] = queries.with_earlier_days(row, days)
                queries.save(connection, rows)
                # A fresh run teaches nothing until its days have ended, and those are learnt daily.
                teaches = runs_s[0] < now.timestamp() - LESSON_LAG.days * DAY_S
                if teaches or not state.tokens(connection).guidance:
                    state.mark_changed(connection, "guidance")
                if part.end_s.max() > now.timestamp():
                    job_queue.ask(connection, Kind.FORECAST, ids)
        read.append(_described(model, periods, len(rain_days(periods, calendars)[1])))
    remarks = [
        f"{each.model}: no whole rain day is covered, so these periods alone move no forecast"
        for each in read
        if not each.rain_days
    ]
    return GuidanceReport(dry_run=dry_run, models=read, remarks=given.remarks + remarks)


def remove(runtime: Runtime, model: str) -> None:
    with runtime.database.write() as connection:
        if not queries.delete(connection, model.lower()):
            raise NotFoundError(f"there is no guidance from {model[:60]!r}")
        if queries.models(connection):
            state.mark_changed(connection, "guidance")
        else:
            state.forget_guidance(connection)
            lesson_queries.replace_all(connection, [])
        job_queue.ask(connection, Kind.FORECAST)


def _whole_runs(periods: Periods) -> Iterator[Periods]:
    starts = np.flatnonzero(np.diff(periods.run_s, prepend=-1))
    batch = np.cumsum(periods.starts_a_run())[starts] // _ROWS_AT_ONCE
    cuts = starts[np.diff(batch, prepend=-1) > 0].tolist()
    return (periods[first:end] for first, end in pairwise([*cuts, len(periods)]))


def _merged(stored: Periods, new: Periods, *, follows_on: bool) -> Periods:
    """Return the new periods, with the stored ones of their runs that they do not overlap.

    With `follows_on`, a sum from the run's start adds only what the stored periods lack.
    """
    both = Periods.join([stored, new])
    order = both.order()
    both, is_new = both[order], order >= len(stored)
    kept = is_new.copy()
    for first, end in pairwise([*np.flatnonzero(both.starts_a_run()).tolist(), len(both)]):
        olds, news = (first + np.flatnonzero(is_new[first:end] == each) for each in (False, True))
        if not len(olds) or not len(news):
            continue
        if follows_on and _continues(both[olds], both[news[:1]]):
            both.start_s[news[0]] = both.end_s[olds[-1]]
            both.rain_mm[news[0]] = np.maximum(
                both.rain_mm[news[0]] - both.rain_mm[olds].sum(axis=0), 0
            )
        overlaps = (both.start_s[olds, None] < both.end_s[news]) & (
            both.end_s[olds, None] > both.start_s[news]
        )
        kept[olds] = ~overlaps.any(axis=1)
        # A period that is only sent again has been available since it first came.
        old, again = (
            each[place] for each, place in zip((olds, news), np.nonzero(overlaps), strict=True)
        )
        same = np.isclose(both.rain_mm[old], both.rain_mm[again], 0, 0, True).all(axis=1)
        same &= (both.end_s[old] == both.end_s[again]) & (both.available_s[again] == UNSTATED_S)
        both.available_s[again[same]] = both.available_s[old[same]]
    merged = both[kept]
    return merged[merged.order()]


def _continues(stored: Periods, new: Periods) -> bool:
    unbroken = (stored.start_s == np.append(stored.run_s[0], stored.end_s[:-1])).all()
    return bool(unbroken and new.start_s[0] == new.run_s[0] and new.end_s[0] > stored.end_s[-1])


def _described(model: str, periods: Periods, days: int) -> ModelRead:
    return ModelRead(
        model=model,
        runs=len(np.unique(periods.run_s)),
        first_run=datetime.fromtimestamp(periods.run_s[0], UTC),
        last_run=datetime.fromtimestamp(periods.run_s[-1], UTC),
        stations=len({*periods.station.tolist()}),
        members=int(np.isfinite(periods.rain_mm).sum(axis=1).max()),
        periods=len(periods),
        rain_days=days,
        wettest_mm=round(float(np.nanmax(periods.rain_mm)), 2),
    )
