"""Taking in observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.core.errors import Fault, FieldError
from app.core.flags import Flag
from app.core.quality import impossible
from app.core.readings import Readings
from app.forecasting.desk import Desk
from app.forecasting.issue import issue
from app.forecasting.review import flags_on
from app.store import forecasts, observations, watches
from app.store.forecasts import Issued
from app.store.observations import Progress, Tally


@dataclass(frozen=True)
class Receipt:
    tally: Tally
    flags: list[Flag]
    issued: Sequence[Issued] = ()


def report(desk: Desk, readings: Readings, source: str, field: Callable[[int], str]) -> Receipt:
    """Store all of a request or none, and reissue its stations in the same transaction.

    `field` names a value's place in the request, for messages.
    """
    with desk.database.write() as connection:
        view, now = desk.view(connection), desk.clock()
        if causes := impossible(readings, view.register, now):
            raise FieldError([Fault(field(row), causes[row]) for row in sorted(causes)])
        recent, flags = view.live.read(connection, now), flags_on(connection, view, readings)
        tally = observations.save(connection, readings, source, now)
        network, issued = view.forecaster.network, []
        current = readings[readings.day >= np.datetime64(recent.first)]
        watches.wake(connection, current.station_ids())
        if ids := [id_ for id_ in current.station_ids() if id_ in network.places]:
            if tally.stored or tally.corrected:
                forecasts.outdate(connection, network.around(ids))
                days = current.day.min().item(), current.day.max().item()
                recent = recent.updated(observations.load(connection, ids, *days))
            issued = issue(desk, connection, view, recent, ids, now)
    return Receipt(tally, flags, issued)


def load_archive(
    desk: Desk, readings: Readings, source: str, progress: Progress, *, dry_run: bool
) -> Receipt:
    """Store checked readings in one transaction, and leave reissuing to the service."""
    with desk.database.read() if dry_run else desk.database.write() as connection:
        view, now = desk.view(connection), desk.clock()
        flags = flags_on(connection, view, readings)
        tally = observations.save(
            connection, readings, source, now, dry_run=dry_run, progress=progress
        )
        if not dry_run:
            forecasts.outdate_all(connection)
            watches.wake_all(connection)
    return Receipt(tally, flags)
