"""Taking in observations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from app.core.errors import Fault, FieldError
from app.core.quality import impossible, suspect
from app.core.readings import Readings
from app.forecasting.desk import Desk, View
from app.forecasting.issue import issue
from app.store import forecasts, observations
from app.store.forecasts import Issued
from app.store.observations import Progress, Tally


class Flag(NamedTuple):
    station: str
    date: date
    field: str
    cause: str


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
        recent = view.recent.read(connection, now)
        tally = observations.save(connection, readings, source, now)
        network, issued = view.forecaster.network, []
        reporting = readings[readings.day >= np.datetime64(recent.first)].station_ids()
        if ids := [id_ for id_ in reporting if id_ in network.places]:
            if tally.stored or tally.corrected:
                forecasts.outdate(connection, network.around(ids))
                recent = view.recent.with_changes(connection, recent, ids)
            issued = issue(desk, connection, view, recent, ids, now)
    return Receipt(tally, _flags(desk, view, readings), issued)


def load_archive(
    desk: Desk, readings: Readings, source: str, progress: Progress, *, dry_run: bool
) -> Receipt:
    """Store checked readings in one transaction, and leave reissuing to the service."""
    with desk.database.read() if dry_run else desk.database.write() as connection:
        view, now = desk.view(connection), desk.clock()
        tally = observations.save(
            connection, readings, source, now, dry_run=dry_run, progress=progress
        )
        if not dry_run:
            forecasts.outdate_all(connection)
    return Receipt(tally, _flags(desk, view, readings))


def _flags(desk: Desk, view: View, readings: Readings) -> list[Flag]:
    causes = suspect(readings, view.forecaster.network, desk.bundle.manifest.variables)
    rows = readings[np.array(list(causes), np.int64)].rows()
    return sorted({Flag(*row[:3], cause) for row, cause in zip(rows, causes.values(), strict=True)})
