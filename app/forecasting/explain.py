"""Why a live forecast differs from the normal."""

import datetime as dt
import threading

import numpy as np
from pydantic import Field

from app.core.distribution import Distribution, Floats
from app.core.errors import UnavailableError
from app.core.raindays import DAY, Issue
from app.core.routing import CLASS_EDGES_MM, CLASSES, Intensity
from app.core.stations import Station
from app.core.summary import mean_mm
from app.forecasting.board import Board
from app.forecasting.document import Forecast, Part
from app.inference.fallback import Basis
from app.inference.shapley import Group, coalitions, groups_for, shapley_values

_TRIES = 3
_DIGITS = 2, 4, 4  # as the forecast has them


class Account(Part):
    """`normal` and the `parts` add up to `forecast`."""

    normal: float
    parts: dict[Group, float]
    """`season` is what the model adds when every report is at its normal."""
    forecast: float


class ExplainedDay(Part):
    date: dt.date
    lead: int
    rain_mm: Account
    """The mean."""
    heavy_chance: Account
    class_: Intensity = Field(alias="class")
    class_chance: Account
    """Of the class that was chosen."""


class Explanation(Part):
    """The fields before `days` are those of the forecast that it explains."""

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
    """Keeps each station's latest, encoded."""

    def __init__(self, board: Board) -> None:
        self._board, self._working = board, threading.Lock()
        self._held: dict[str, tuple[str, bytes]] = {}

    def held(self, station: Station) -> bytes | None:
        issued, (digest, body) = (
            self._board.current(station.id),
            self._held.get(station.id, ("", b"")),
        )
        return (
            body
            if issued and f"{issued.status.revision}-{issued.status.digest}" == digest
            else None
        )

    def explain(self, station: Station) -> bytes:
        with self._working:  # so that a crowd works it out once, and takes one core at most
            for _ in range(_TRIES):
                self._board.view.require_covered(station)
                issued = self._board.awaited(station)
                if body := self.held(station):
                    return body
                forecast = issued and Forecast.model_validate_json(issued.body)
                if issued and forecast and (found := _explained(self._board, station, forecast)):
                    body = found.model_dump_json().encode()
                    self._held[station.id] = f"{forecast.revision}-{issued.status.digest}", body
                    return body
                self._board.refresh()
        raise UnavailableError("the forecast keeps changing, and so cannot be explained")


def _explained(board: Board, station: Station, forecast: Forecast) -> Explanation | None:
    """None if reports have arrived since it was issued."""
    desk, day = board.desk, forecast.days[0].date - DAY
    with desk.database.read() as connection:
        view, now = desk.view(connection), desk.clock()
        record = view.live.usable(connection, view.live.read(connection, now)).usable
    view.require_covered(station)
    forecaster, place = view.forecaster, view.forecaster.network.places[station.id]
    _, issue = station.calendar.latest_issue(now)
    outcome = forecaster.forecast(record, np.array([day], "M8[D]"), np.array([place]), issue)
    floored = bool(forecast.days[0].rain_so_far_mm)
    means = np.array([each.rain_mm.mean for each in forecast.days])
    if (mean_mm(outcome.rain)[0, 0] != means)[int(floored) :].any():
        return None

    groups = groups_for(forecaster.network, record, place)
    chosen = np.array([CLASSES.index(each.intensity.class_) for each in forecast.days])
    worth = _figures(coalitions(forecaster, record, outcome, day, place, groups), chosen)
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
    """[row, ahead, figure]: the mean, the chance of heavy rain, and that of the chosen class."""
    classes = -np.diff(rain.exceedance(CLASS_EDGES_MM), axis=-1, prepend=1, append=0)
    its = classes[:, np.arange(len(chosen)), chosen.astype(np.int64)]
    return np.stack([rain.mean(), classes[..., -1], its], axis=-1)


def _account(normal: float, parts: dict[Group, float], forecast: float, digits: int) -> Account:
    """The largest part takes up what rounding leaves, so that the published figures add up."""
    normal, rounded = round(normal, digits), {g: round(part, digits) for g, part in parts.items()}
    largest = max(parts, key=lambda group: abs(parts[group]))
    if parts[largest]:
        rounded[largest] = round(
            rounded[largest] + forecast - normal - sum(rounded.values()), digits
        )
    else:
        normal = forecast
    return Account(normal=normal, parts={g: x + 0.0 for g, x in rounded.items()}, forecast=forecast)
