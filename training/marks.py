"""Replaying a finished bundle through the code that serves it, and marking each forecast."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.models.fallback import LEADS
from app.models.forecaster import Forecaster, Outcome
from app.models.manifest import Period
from app.science.distribution import Distribution, Floats
from app.science.raindays import Days, Issue
from app.science.record import Record
from app.science.routing import CLASS_EDGES_MM
from app.science.scores import DECILES, crps
from app.science.totals import over_spans, usual_steps
from training.dataset import batches, outcomes


@dataclass(frozen=True)
class Errors:
    """CRPS in millimetres, as [row, lead or span]. NaN where the rain was not observed."""

    ours: Floats
    climatology: Floats
    persistence: Floats

    def __getitem__(self, which: tuple[NDArray[np.bool_] | slice, int]) -> "Errors":
        return Errors(*(table[which] for table in vars(self).values()))


@dataclass(frozen=True)
class Marks:
    """A row for each forecast that the issue made from a current origin."""

    origin: Days
    place: NDArray[np.int64]
    rain_mm: Floats  # [row, lead]
    daily: Errors
    totals: Errors
    above_q90: NDArray[np.bool_]  # [row, span]
    variants: Floats  # [row, blend, lead]: the CRPS of the bundle's other blends
    right_class: NDArray[np.bool_]  # [row, ours or climatology's, lead]
    chances: Floats  # [row, class edge], at lead 1


def replay(
    forecaster: Forecaster,
    known: Record,
    truth: Record,
    period: Period,
    issue: Issue,
    *,
    members: bool = False,
) -> Iterator[tuple[Days, Outcome, NDArray[np.bool_], Floats]]:
    """Batches of origins, with their forecasts, which of them count, and the rain that fell."""
    everyone, truth = forecaster.network.everyone, truth.between(period.first, period.last)
    for origins in batches(period.first, period.last, len(everyone)):
        outcome = forecaster.forecast(known, origins, everyone, issue, members=members)
        fresh = outcome.coverage.uses(issue) & (outcome.coverage.age == 0)
        yield origins, outcome, fresh, outcomes(truth, origins).astype(np.float64)


def error(forecast: Distribution, rain_mm: Floats) -> Floats:
    return crps(rain_mm, forecast.quantiles(DECILES))


def mark(
    forecaster: Forecaster, known: Record, truth: Record, period: Period, issue: Issue
) -> Marks:
    network, latest = forecaster.network, _latest_rain(known)
    parts: list[dict[str, Any]] = []
    replayed = replay(forecaster, known, truth, period, issue, members=True)
    for origins, outcome, fresh, rain in replayed:
        last = latest[known.rows(origins)][..., None].repeat(LEADS, axis=-1)
        daily = error(outcome.rain, rain), error(outcome.normal, rain), np.abs(rain - last)

        total, totals = over_spans(rain), forecaster.totals(outcome, origins, network.everyone)
        steps = usual_steps(network.normals, origins[:, None], network.everyone)
        usual = Distribution.from_steps(steps, totals.whole_mm)
        summed = error(totals, total), error(usual, total), np.abs(total - over_spans(last))

        day, place = np.nonzero(fresh)
        columns = {
            "rain_mm": rain,
            "daily": np.stack(daily, axis=2),
            "totals": np.stack(summed, axis=2),
            "above_q90": total > totals.quantiles([0.9])[..., 0],
            "variants": np.moveaxis(error(outcome.members, rain), 0, 2).astype(np.float32),
            "right_class": np.stack(
                [_is_right(d, rain) for d in (outcome.rain, outcome.normal)], 2
            ),
            "chances": outcome.rain.exceedance(CLASS_EDGES_MM)[:, :, 0],
        }
        rows = {name: column[fresh] for name, column in columns.items()}
        parts.append(rows | {"origin": origins[day], "place": place})
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    errors = {name: Errors(*joined.pop(name).swapaxes(0, 1)) for name in ("daily", "totals")}
    return Marks(daily=errors["daily"], totals=errors["totals"], **joined)


def _latest_rain(record: Record) -> Floats:
    """[day, station]. Before a station's first report, persistence can only say "dry"."""
    rows = np.where(np.isnan(record.rain), 0, np.arange(len(record.rain))[:, None])
    latest = np.take_along_axis(record.rain, np.maximum.accumulate(rows), axis=0)
    return np.nan_to_num(latest).astype(np.float64)


def _is_right(forecast: Distribution, rain_mm: Floats) -> NDArray[np.bool_]:
    classes = -np.diff(forecast.exceedance(CLASS_EDGES_MM), prepend=1, append=0)
    right: NDArray[np.bool_] = classes.argmax(axis=-1) == np.digitize(rain_mm, CLASS_EDGES_MM)
    return right
