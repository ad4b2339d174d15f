"""A station's months as they were observed."""

from datetime import date

import numpy as np

from app.core import gauges
from app.core.distribution import Floats
from app.core.gauges import DRY_BELOW_MM, Gauges
from app.core.months import YEAR_MONTHS, Months, bounds, lengths, month_of_year, month_range
from app.core.raindays import EARLIEST_DAY
from app.core.reader import RecordReader
from app.core.spi import LEAST_YEARS, SCALES, fit_spi, running_totals, spi
from app.core.stations import Station
from app.core.variables import CODES, RAIN, RAIN_QUALIFIERS
from app.forecasting.desk import Desk, View
from app.forecasting.month_documents import ObservedMonths, SpiReference
from app.store import observations, verdicts
from app.store.database import Connection


def station_gauges(connection: Connection, station: Station, first: date, last: date) -> Gauges:
    """From its first report between these days to its last. Any other day reads as missing."""
    rain = observations.load(connection, [station.id], first, last)
    rain = rain[np.isin(rain.variable, [CODES[name] for name in (RAIN, *RAIN_QUALIFIERS)])]
    if len(rain):
        first, last = rain.day.min().item(), rain.day.max().item()
    days, judged = (first, last if len(rain) else first), verdicts.standing(connection, first, last)
    return RecordReader.of(rain, [RAIN], [station.id], days, judged).gauges()


def observed_months(desk: Desk, station: Station, wanted: Months) -> ObservedMonths:
    with desk.database.read() as connection:
        view, today = desk.view(connection), station.calendar.today(desk.clock())
        record = station_gauges(connection, station, EARLIEST_DAY, today)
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
            "simulated": desk.simulated,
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
    """From the store's own record; or from the bundle, until that record is long enough."""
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
