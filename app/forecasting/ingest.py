"""Taking in observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from app.core.errors import Fault, FieldError
from app.core.flags import Flag
from app.core.quality import impossible
from app.core.readings import Readings
from app.forecasting.checking import flags_on
from app.forecasting.desk import Desk, View
from app.forecasting.issue import issue
from app.store import forecasts, observations, watches, writing
from app.store.forecasts import Issued
from app.store.writing import Tally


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
        _require_possible(readings, view, now, field)
        recent, flags = view.live.read(connection, now), flags_on(connection, view, readings)
        tally = writing.save(connection, readings, source, now)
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


def rehearse(desk: Desk, readings: Readings, field: Callable[[int], str]) -> Receipt:
    """What `report` would say."""
    with desk.database.read() as connection:
        view, now = desk.view(connection), desk.clock()
        _require_possible(readings, view, now, field)
        tally = writing.save(connection, readings, "", now, dry_run=True)
        return Receipt(tally, flags_on(connection, view, readings))


def load_record(desk: Desk, readings: Readings, source: str) -> None:
    """Store sound readings in one transaction, and leave reissuing to the service."""
    with desk.database.write() as connection:
        writing.save(connection, readings, source, desk.clock())
        forecasts.outdate_all(connection)
        watches.wake_all(connection)


def _require_possible(
    readings: Readings, view: View, now: datetime, field: Callable[[int], str]
) -> None:
    if causes := impossible(readings, view.register, now):
        raise FieldError([Fault(field(row), causes[row]) for row in sorted(causes)])
