"""Simulated weather and model runs for the guidance tests, and rows to post."""

from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from app.guidance import storing
from app.guidance.files.given import Given, spelled
from app.models.bundle import SHIPPED_BUNDLE, load_bundle
from app.models.forecaster import Forecaster
from app.science.reader import observed_record
from app.science.readings import Readings
from app.science.record import Record
from app.science.simulated_runs import MODEL, SimulatedRuns
from app.science.simulator import simulate
from tests.helpers import STATIONS, as_rows, moment, ok

TODAY = "2022-06-16"
RUN = "2022-06-15T12:00Z"
HEADER = "station,model,run,available_at,valid_from,valid_to,rain_mm"


class Season(NamedTuple):
    forecaster: Forecaster
    readings: Readings
    record: Record


@cache
def season(first=date(2022, 5, 1), last=date(2022, 6, 30)):
    forecaster = Forecaster(load_bundle(SHIPPED_BUNDLE), STATIONS)
    readings = simulate(STATIONS, first, last, seed=1)
    record = observed_record(readings, ["rain_mm"], forecaster.network.ids, first, last)
    return Season(forecaster, readings, record)


def runs_by(time):
    """The simulated model's runs that had come by then."""
    forecaster, _, record = season()
    runs = SimulatedRuns(forecaster.network, record).periods()
    return runs[runs.available_s <= moment(time).timestamp()]


def store_runs(service, runs, model=MODEL):
    storing.store(service.runtime, Given({model: runs}))


def row(hours=(12, 36), rain_mm=10.0, run=RUN, **changes):
    """A period by its hours into the run. Hours 12 to 36 of `RUN` are the rain day under way."""
    start, end = (spelled((moment(run) + timedelta(hours=h)).timestamp()) for h in hours)
    given = {"station": "sylhet", "model": "example", "run": run, "rain_mm": rain_mm}
    return given | {"valid_from": start, "valid_to": end} | changes


def lead(number, rain_mm, **changes):
    return row((24 * number - 12, 24 * number + 12), rain_mm, **changes)


def post(service, *rows):
    return ok(service.admin.post("/guidance", json=list(rows)))


def stored(service, station="sylhet"):
    return as_rows(service.admin.get(f"/stations/{station}/guidance"))


def shown(service, station="sylhet"):
    return [day.get("guidance_mm") for day in service.forecast(station)["days"]]


def means(forecast):
    return [day["rain_mm"]["mean"] for day in forecast["days"]]
