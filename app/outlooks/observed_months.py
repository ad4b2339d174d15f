"""A station's months as they were observed."""

from datetime import date

import numpy as np

from app.observations import queries as observation_queries
from app.observations import verdict_queries
from app.outlooks.schemas import ObservedMonths, SpiReference
from app.platform.database import Connection
from app.runtime import Runtime, View
from app.science import gauges
from app.science.distribution import Floats
from app.science.dry_months import false_zeros
from app.science.gauges import DRY_BELOW_MM, Gauges
from app.science.months import YEAR_MONTHS, Months, bounds, lengths, month_of_year, month_range
from app.science.raindays import EARLIEST_DAY
from app.science.reader import RecordReader
from app.science.spi import LEAST_YEARS, SCALES, fit_spi, running_totals, spi
from app.science.stations import Station
from app.science.variables import CODES, RAIN, RAIN_QUALIFIERS


def station_gauges(
    connection: Connection, view: View, station: Station, first: date, last: date
) -> Gauges:
    """Return a station's rain from its first report between these days to its last.

    Any other day reads as missing, and so does a rainy month of zeros until a reviewer accepts it.
    """
    rain = observation_queries.load(connection, [station.id], first, last)
    rain = rain[np.isin(rain.variable, [CODES[name] for name in (RAIN, *RAIN_QUALIFIERS)])]
    if len(rain):
        first, last = rain.day.min().item(), rain.day.max().item()
    days, judged = (
        (first, last if len(rain) else first),
        verdict_queries.standing(connection, first, last),
    )
    reader, network = (
        RecordReader.of(rain, [RAIN], [station.id], days, judged),
        view.forecaster.network,
    )
    found = reader.gauges()
    if view.covers(station):
        unread = false_zeros(reader, network, np.array([network.places[station.id]]))
        found.values[:2, unread & ~reader.stored.holds(judged.accepted)[0]] = np.nan
    return found


def observed_months(runtime: Runtime, station: Station, wanted: Months) -> ObservedMonths:
    with runtime.database.read() as connection:
        view, today = runtime.view(connection), station.calendar.today(runtime.clock())
        record = station_gauges(connection, view, station, EARLIEST_DAY, today)
    months = month_range(min(record.first, bounds(wanted)[0]), today)
    seen = gauges.ObservedMonths.of(record, months)
    totals = running_totals(seen.rain_mm)
    fitted, reference = _spi_fit(view, station, totals, months)
    indices = spi(totals, months, fitted)[:, 0].round(2) + 0.0
    columns = {
        "month": months.astype(str),
        "days": lengths(months),
        "days_observed": seen.days[:, 0],
        "dry_days": seen.dry_days[:, 0],
        "rain_mm": seen.rain_mm[:, 0],
        "longest_dry_spell": seen.longest_dry_spell[:, 0],
    } | {f"spi_{scale}": index for scale, index in zip(SCALES, indices.T, strict=True)}
    rows = zip(*(each[np.isin(months, wanted)].tolist() for each in columns.values()), strict=True)
    return ObservedMonths.model_validate(
        {
            "station": station.id,
            "simulated": runtime.simulated,
            "threshold_mm": DRY_BELOW_MM,
            "spi_reference": reference,
            "months": [
                {
                    name: cell if cell == cell else None
                    for name, cell in zip(columns, row, strict=True)
                }
                for row in rows
            ],
        }
    )


def _spi_fit(
    view: View, station: Station, totals: Floats, months: Months
) -> tuple[Floats, SpiReference | None]:
    """Return a station's SPI parameters, and the months that they were fitted on.

    They come from the store's own record, or from the bundle until that record is long enough.
    """
    whole_years = month_of_year(months[np.isfinite(totals[:, 0, -1])])
    short = np.bincount(whole_years, minlength=YEAR_MONTHS).min() < LEAST_YEARS
    network, monthly, manifest = (
        view.forecaster.network,
        view.forecaster.bundle.monthly,
        view.manifest,
    )
    if short and view.covers(station) and network.trained[network.places[station.id]]:
        place = [trained.id for trained in manifest.stations].index(station.id)
        if (fitted := monthly.tables.spi[:, [place]]).any():
            first, last = f"{manifest.trained.first:%Y-%m}", f"{manifest.validated.last:%Y-%m}"
            return fitted, SpiReference(source="bundle", first=first, last=last)
    if not (fitted := fit_spi(totals, months)).any():
        return fitted, None
    complete = months[np.isfinite(totals[:, 0, 0])].astype(str)
    return fitted, SpiReference(source="record", first=complete[0], last=complete[-1])
