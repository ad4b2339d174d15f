"""Fitting added gauges' own normals, whenever their records have grown or changed."""

import numpy as np

from app.observations.reading import read_record
from app.observations.storage.blocks import numbers_of
from app.places import normals_queries
from app.places.normals_queries import Extent, Fitted
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind
from app.runtime import Runtime, View
from app.science.borrowing import Lenders
from app.science.own_normals import LEAST_DAYS, fit_moves
from app.science.stations import Station
from app.science.variables import RAIN

_GAUGES_AT_ONCE = 1_000


def fit_if_due(runtime: Runtime) -> bool:
    """Fit some of the gauges that are due, with no lock held. Say whether any was.

    The block of days under way is left out, or every report would call for a new fit.
    """
    today = np.array([runtime.clock().date()], "M8[D]")
    with runtime.database.read() as connection:
        view = runtime.view(connection)
        network = view.forecaster.network
        trained = {network.ids[place] for place in np.flatnonzero(network.trained).tolist()}
        if not (added := [s for s in view.register if s.active and s.id not in trained]):
            return False
        extents = normals_queries.extents(connection, int(numbers_of(today)[0]))
        fitted_from = normals_queries.inputs(connection)
    long = {id_: its for id_, its in extents.items() if (its.last - its.first).days >= LEAST_DAYS}
    due = [
        (station, inputs)
        for station in added
        if (inputs := _inputs(view, station, long.get(station.id)))
        != fitted_from.get(station.id, "")
    ][:_GAUGES_AT_ONCE]
    fitted = []
    for station, inputs in due:
        with runtime.database.read() as connection:
            moves = _fit(connection, view, station, long[station.id]) if inputs else None
        fitted.append(Fitted(station.id, inputs, moves))
    if fitted:
        with runtime.database.write() as connection:
            if state.tokens(connection).restore_number == view.restore_number:
                normals_queries.save(connection, fitted)
                state.mark_changed(connection, "stations")
                job_queue.ask(connection, Kind.FORECAST)
    return bool(fitted)


def _inputs(view: View, station: Station, extent: Extent | None) -> str:
    facts = view.manifest.version, station.latitude, station.longitude, *(extent or ())
    return " ".join(map(str, facts)) if extent else ""


def _fit(connection: Connection, view: View, station: Station, extent: Extent) -> bytes | None:
    record = read_record(connection, [station.id], [RAIN], extent.first, extent.last).observed()
    rain_mm = record.rain[:, 0].astype(np.float64)
    if np.isfinite(rain_mm).sum() < LEAST_DAYS:
        return None
    lenders = Lenders.of([station], view.manifest.stations, from_afar={station.id})
    return fit_moves(record.days, rain_mm, view.forecaster.bundle.normals.blend(lenders))
