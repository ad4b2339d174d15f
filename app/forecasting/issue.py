"""Issuing live forecasts, and making hindcasts."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime

from app.core.errors import FieldError
from app.core.raindays import EARLIEST_DAY, Issue
from app.core.record import Grid
from app.forecasting.compose import Composed, compose, next_change
from app.forecasting.desk import Desk, View
from app.forecasting.remarks import Remarks
from app.inference.forecaster import SCREENED_LOOKBACK
from app.store import archive, forecasts
from app.store.archive import Archived
from app.store.database import Connection
from app.store.forecasts import Issued, Status

# In one transaction. Between two, a waiting report or alert gets its turn.
STATIONS_AT_ONCE = 100


def issue(
    desk: Desk, connection: Connection, view: View, recent: Grid, ids: Sequence[str], now: datetime
) -> list[Issued]:
    """Store these stations' forecasts. One whose content is unchanged keeps its bytes."""
    before, issued, kept = forecasts.load(connection, ids), [], []
    reports, remarks = view.live.usable(connection, recent), Remarks.load(connection, ids, now)
    for composed in compose(desk, view, reports, remarks, ids, now):
        station = view.register.find(composed.forecast.station)
        until = next_change(station.calendar, desk.stale_after, now)
        issued.append(
            _revise(before.get(station.id), composed, now, until, view.token.restore_number)
        )
        if composed.archived:
            origin, which = station.calendar.latest_issue(now)
            made = issued[-1].status.revision, view.manifest.version
            kept.append(Archived(origin, station.id, which.value, *made, composed.archived))
    forecasts.save(connection, issued)
    archive.save(connection, kept)
    return issued


def due(view: View, statuses: Mapping[str, Status], now: datetime) -> list[str]:
    now_s, ids = now.timestamp(), view.forecaster.network.ids
    return [id_ for id_ in ids if id_ not in statuses or statuses[id_].due_at(now_s)]


def issue_due(desk: Desk, between: Callable[[], object] = tuple, *, everything: bool) -> None:
    """`between` is called between two transactions."""
    done: set[str] = set()
    while True:
        # Found under the lock, so of several workers only the first has anything to do.
        with desk.database.write() as connection:
            view, now = desk.view(connection), desk.clock()
            if everything and not done:
                forecasts.outdate_all(connection)
            left = [
                id_ for id_ in due(view, forecasts.statuses(connection), now) if id_ not in done
            ]
            if ids := left[:STATIONS_AT_ONCE]:
                issue(desk, connection, view, view.live.read(connection, now), ids, now)
        if left == ids:
            return
        done.update(ids)
        between()


def hindcast(desk: Desk, name: str, origin: date, which: Issue) -> Composed:
    """What the service would have said at that issue's time, from today's record."""
    with desk.database.read() as connection:
        view, now = desk.view(connection), desk.clock()
        station = view.register.find(name)
        view.require_covered(station)
        calendar = station.calendar
        if origin < EARLIEST_DAY:
            raise FieldError.at("origin", f"{origin} is before {EARLIEST_DAY}")
        if origin > calendar.today(now) or calendar.issue_time(origin, which) > now:
            raise FieldError.at("origin", f"the {which} issue of {origin} is in the future")
        days = origin - SCREENED_LOOKBACK, origin
        reader = view.held.reader(connection, view.manifest.variables, *days)
    reports = reader.for_hindcast(view.forecaster.network.peers)
    moment = calendar.issue_time(origin, which)
    (composed,) = compose(desk, view, reports, Remarks(), [station.id], moment, (origin, which))
    return composed


def _revise(
    before: Issued | None, composed: Composed, now: datetime, until: datetime, restore_number: int
) -> Issued:
    forecast, members, outlook, prospect, _ = composed
    content = forecast.model_dump_json(exclude={"issued_at", "revision"}).encode()
    digest = hashlib.sha256(content + members + outlook).hexdigest()[:20]
    revision, modified_s = (before.status.revision, before.status.modified_s) if before else (0, 0)
    if before and before.status.digest == digest:
        body = before.body
    else:
        forecast.revision = revision = max(revision, restore_number) + 1
        # Last-Modified counts whole seconds. If two revisions shared one, a client that
        # held the first would be told that nothing had changed.
        modified_s = max(int(now.timestamp()), modified_s + 1)
        body = forecast.model_dump_json().encode()
    status = Status(False, now.timestamp(), until.timestamp(), modified_s, revision, digest)
    return Issued(forecast.station, status, body, members, outlook, prospect)
