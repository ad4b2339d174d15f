"""Why a live forecast differs from the normal."""

import datetime as dt
import threading

import numpy as np
from pydantic import Field

from app.errors import UnavailableError
from app.forecasts.annotations import Annotations
from app.forecasts.cache import ForecastCache
from app.forecasts.compose import predictions
from app.forecasts.issue import Inputs, issue
from app.forecasts.queries import Issued
from app.forecasts.schemas import Forecast
from app.models.fallback import Basis
from app.models.shapley import Group, coalitions, groups_for, shapley_values
from app.platform.documents import Document
from app.science.distribution import Distribution, Floats
from app.science.raindays import Issue
from app.science.routing import CLASS_EDGES_MM, CLASSES, Intensity
from app.science.stations import Station
from app.science.summary import mean_mm

_DIGITS = 2, 4, 4  # as the forecast has them
_MOST_TRIES = 5


class Account(Document):
    """A forecast figure and its causes: `normal` and the `parts` add up to `forecast`."""

    normal: float
    parts: dict[Group, float]
    """`season` is what the model adds when every report is at its normal."""
    forecast: float


class ExplainedDay(Document):
    date: dt.date
    lead: int
    rain_mm: Account
    """The mean."""
    heavy_chance: Account
    class_: Intensity = Field(alias="class")
    class_chance: Account
    """Of the class that was chosen."""


class Explanation(Document):
    """Why a forecast departs from normal. The fields before `days` are the forecast's."""

    station: str
    revision: int
    model_version: str
    origin: dt.date
    issue: Issue
    basis: Basis
    stale: bool
    simulated: bool
    days: list[ExplainedDay]


class Explainer:
    """Explains live forecasts, and keeps each station's latest explanation."""

    def __init__(self, forecast_cache: ForecastCache) -> None:
        self._forecast_cache, self._working = forecast_cache, threading.Lock()
        self._held: dict[str, tuple[bytes, bytes]] = {}  # after its forecast

    def held(self, station: Station) -> bytes | None:
        issued, held = self._forecast_cache.current(station.id), self._held.get(station.id)
        return held[1] if issued and held and held[0] == issued.body else None

    def explain(self, station: Station) -> bytes:
        runtime = self._forecast_cache.runtime
        with self._working:  # so that a crowd works it out once, and takes one core at most
            if body := self.held(station):
                return body
            issued = self._forecast_cache.current(station.id)
            for _ in range(_MOST_TRIES):
                with runtime.database.read() as connection:
                    inputs = Inputs.read(runtime, connection, [station.id])
                inputs.view.require_covered(station)
                if not (issued and (found := _explained(inputs, station, issued))):
                    # Reports have arrived since, so the station is issued ahead of its turn.
                    issued = issue(runtime, [station.id], inputs).get(station.id)
                    self._forecast_cache.show([issued] if issued else [])
                    found = issued and _explained(inputs, station, issued)
                if issued and found:
                    self._held[station.id] = issued.body, found.model_dump_json().encode()
                    return self._held[station.id][1]
        raise UnavailableError("the forecast kept changing while it was being explained")


def _explained(inputs: Inputs, station: Station, issued: Issued) -> Explanation | None:
    """Explain a forecast, or return None if it was not issued from these inputs."""
    view, guidance = inputs.view, Annotations(guidance=inputs.annotations.guidance)
    forecaster, place = view.forecaster, view.forecaster.network.places[station.id]
    forecast = Forecast.model_validate_json(issued.body)
    ((_, prediction),) = predictions(
        view, inputs.snapshot.reports, guidance, [station.id], inputs.now
    )
    (record, outcome), day = prediction.source((0, 0)), prediction.days[0].item()
    floored = bool(forecast.days[0].rain_so_far_mm)
    means = np.array([each.rain_mm.mean for each in forecast.days])
    # A batch of another shape can move a mean's last digit.
    if (abs(mean_mm(prediction.outcome.rain)[0, 0] - means) > 0.015)[int(floored) :].any():
        return None

    groups = groups_for(forecaster.network, record, place)
    chosen = np.array([CLASSES.index(each.intensity.class_) for each in forecast.days])
    rain_by_coalition = coalitions(
        forecaster, record, outcome, day, place, groups, prediction.later
    )
    worth = _figures(rain_by_coalition, chosen)
    normal, modelled = (_figures(each[0], chosen)[0] for each in (outcome.normal, outcome.rain))
    worth[-1] = modelled  # it differs at most by rounding
    served = np.array(
        [
            (d.rain_mm.mean, d.intensity.probabilities["heavy"], d.intensity.confidence)
            for d in forecast.days
        ]
    )
    parts: dict[Group, Floats] = dict(zip(groups, shapley_values(worth), strict=True))
    parts["season"] = worth[0] - normal
    if prediction.outcome.guided.any():
        unguided, modelled = modelled, _figures(prediction.outcome.rain[0], chosen)[0]
        parts["guidance"] = (modelled - unguided) * prediction.outcome.guided[0, 0, :, None]
    if floored:
        parts["rain_so_far"] = (served - modelled) * (np.arange(len(served)) == 0)[:, None]

    days = []
    for ahead, each in enumerate(forecast.days):
        rain, heavy, chance = (
            _account(normal[at], {group: part[at] for group, part in parts.items()}, served[at], n)
            for at, n in zip(((ahead, figure) for figure in range(3)), _DIGITS, strict=True)
        )
        about = {"date": each.date, "lead": each.lead, "class": each.intensity.class_}
        days.append(about | {"rain_mm": rain, "heavy_chance": heavy, "class_chance": chance})
    return Explanation.model_validate(vars(forecast) | {"days": days})


def _figures(rain: Distribution, chosen: Floats) -> Floats:
    """Return the mean and the chances of heavy rain and of the class, as [row, ahead, figure]."""
    classes = -np.diff(rain.exceedance(CLASS_EDGES_MM), axis=-1, prepend=1, append=0)
    its = classes[:, np.arange(len(chosen)), chosen.astype(np.int64)]
    return np.stack([rain.mean(), classes[..., -1], its], axis=-1)


def _account(normal: float, parts: dict[Group, float], forecast: float, digits: int) -> Account:
    """Round the parts. The largest takes up the remainder, so that the figures add up."""
    normal, rounded = round(normal, digits), {g: round(part, digits) for g, part in parts.items()}
    largest = max(parts, key=lambda group: abs(parts[group]))
    if parts[largest]:
        rounded[largest] = round(
            rounded[largest] + forecast - normal - sum(rounded.values()), digits
        )
    else:
        normal = forecast
    return Account(normal=normal, parts={g: x + 0.0 for g, x in rounded.items()}, forecast=forecast)
