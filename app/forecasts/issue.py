"""Issuing live forecasts: read the record, run the models with no lock held, and publish."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from app.forecasts import archive_queries, queries
from app.forecasts.annotations import Annotations
from app.forecasts.archive_queries import Archived
from app.forecasts.compose import Composed, compose, next_change
from app.forecasts.queries import Issued, Status
from app.observations.cache import Snapshot
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind, Lease
from app.runtime import Runtime, View


class Inputs(NamedTuple):
    """Everything that some stations' forecasts are made from."""

    view: View
    snapshot: Snapshot
    change: int  # the last one to the store that all of it holds
    annotations: Annotations
    now: datetime

    @classmethod
    def read(cls, runtime: Runtime, connection: Connection, ids: Sequence[str]) -> "Inputs":
        tokens = state.tokens(connection)
        view, now = runtime.view(connection, tokens), runtime.clock()
        snapshot = view.record_cache.snapshot(connection, tokens)
        annotations = Annotations.load(connection, tokens, ids, now)
        return cls(view, snapshot, tokens.changes, annotations, now)


def issue(runtime: Runtime, ids: Sequence[str], inputs: Inputs | None = None) -> dict[str, Issued]:
    """Issue those of these stations that can have a forecast, and return what is then stored."""
    revised = _compose_and_publish(runtime, ids, inputs, None)
    if len(revised) == len(ids):
        return revised
    with runtime.database.read() as connection:
        return revised | queries.load(connection, [id_ for id_ in ids if id_ not in revised])


def run_forecast_jobs(runtime: Runtime, lease: Lease) -> None:
    _compose_and_publish(runtime, lease.station_ids, None, lease)


def _compose_and_publish(
    runtime: Runtime, ids: Sequence[str], inputs: Inputs | None, lease: Lease | None
) -> dict[str, Issued]:
    """Return the forecasts that got a new revision."""
    if inputs is None:
        with runtime.database.read() as connection:
            inputs = Inputs.read(runtime, connection, ids)
    view, now = inputs.view, inputs.now
    covered = [id_ for id_ in ids if id_ in view.forecaster.network.places]
    composed = list(
        compose(runtime, view, inputs.snapshot.reports, inputs.annotations, covered, now)
    )
    digests = [_digest(each) for each in composed]
    with runtime.database.write() as connection:
        if lease:
            job_queue.release(connection, lease)
        if state.tokens(connection).restore_number != view.restore_number:
            return {}
        revised, next_due_s = _publish(runtime, connection, inputs, composed, digests)
        next_due_s = dict.fromkeys(ids, job_queue.NEVER_S) | next_due_s
        job_queue.finish(connection, Kind.FORECAST, next_due_s, inputs.change, now.timestamp())
        job_queue.ask(connection, Kind.ALERTS, list(revised))
    return revised


def _publish(
    runtime: Runtime,
    connection: Connection,
    inputs: Inputs,
    composed: Sequence[Composed],
    digests: Sequence[str],
) -> tuple[dict[str, Issued], dict[str, float]]:
    """Store each unless a newer one is there. Return the revised ones, and when each runs out."""
    view, now_s, change = inputs.view, inputs.now.timestamp(), state.count_change(connection)
    before = queries.statuses(connection, [each.station.id for each in composed])
    calendars = {each.station.calendar for each in composed}
    until_s = {c: next_change(c, runtime.stale_after, inputs.now).timestamp() for c in calendars}
    guidance = inputs.annotations.guidance
    next_run_s = guidance.next_available_s(now_s) if guidance else job_queue.NEVER_S
    revised, unchanged, archived, next_due_s = {}, [], [], {}
    for new, digest in zip(composed, digests, strict=True):
        id_, calendar = new.station.id, new.station.calendar
        old = before.get(id_) or Status(0, 0, 0, 0, "", 0, 0)
        if _is_newer(old, inputs):
            next_due_s[id_] = min(old.valid_to_s, next_run_s)
            continue
        next_due_s[id_] = min(valid_to_s := until_s[calendar], next_run_s)
        status = old._replace(valid_from_s=now_s, valid_to_s=valid_to_s, inputs=inputs.change)
        if valid_to_s != old.valid_to_s or not old.holds_at(now_s) or digest != old.digest:
            status = status._replace(published=change)
        if digest == old.digest:
            unchanged.append(Issued(id_, status, b"", b"", b"", new.curves))
        else:
            # Last-Modified counts whole seconds. If two revisions shared one, a client that
            # held the first would be told that nothing had changed.
            modified_s = max(int(now_s), old.modified_s + 1)
            revision = max(old.revision, view.restore_number) + 1
            status = status._replace(modified_s=modified_s, revision=revision, digest=digest)
            body = new.body.replace(b'"revision":0', b'"revision":%d' % revision, 1)
            revised[id_] = Issued(id_, status, body, new.members, new.outlook, new.curves)
        if new.archived:
            origin, which = calendar.latest_issue(inputs.now)
            made = status.revision, view.manifest.version
            archived.append(Archived(origin, id_, which.value, *made, *new.archived))
    queries.save(connection, list(revised.values()))
    queries.renew(connection, unchanged)
    archive_queries.save(connection, archived)
    return revised, next_due_s


def _is_newer(stored: Status, inputs: Inputs) -> bool:
    if stored.inputs != inputs.change:
        return stored.inputs > inputs.change
    return stored.valid_from_s > inputs.now.timestamp() and stored.holds_at(inputs.now.timestamp())


def _digest(composed: Composed) -> str:
    """Hash a forecast's content. That starts after the station and the time of issue."""
    content = composed.body[composed.body.index(b'"model_version"') :]
    return hashlib.sha256(content + composed.members + composed.outlook).hexdigest()[:20]
