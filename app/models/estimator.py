"""Estimating the days and months that a gauge missed. No estimate uses that gauge's own rain."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.models.monthly import SAME_MONTH, MonthlyModels
from app.science.distribution import Distribution, Floats, steps_of_bins
from app.science.features import spanned
from app.science.gap_features import NEIGHBOURS, SOURCES, WEATHER, gap_features, sources_at_hand
from app.science.gauges import Gauges
from app.science.month_features import MonthModel, anomaly_units, month_features
from app.science.month_sums import FIGURES, MEANS, TREND, Sums, day_figures, usual_figures
from app.science.months import Months, by_month, lengths, month_days, month_of_year
from app.science.network import Network, Places
from app.science.normals import Table
from app.science.raindays import Days, day_of_year
from app.science.record import Record

EVERY_SOURCE = NEIGHBOURS | WEATHER

# Features cost as much for each day and station that a batch spans, missed or not. So a large
# network, whose gaps are scattered, goes a day at a time.
_CELLS_AT_ONCE = 400
_CERTAIN = 20.0  # in log odds


@dataclass(frozen=True)
class MonthDays:
    """The days that monthly `Sums` are made from, as arrays of [month, day, target]."""

    days: Days  # [month, day]
    inside: NDArray[np.bool_]  # [month, day]
    seen: NDArray[np.float32]  # with the layers of `Gauges` first
    source: NDArray[np.int64]  # of a missed day's estimate; -1 on other days
    figures: Floats
    scales: Floats

    def sums(self) -> Sums:
        return Sums.of(self.seen, self.inside, self.figures, self.scales)

    def count(self, which: NDArray[np.bool_]) -> NDArray[np.int64]:
        days: NDArray[np.int64] = (which & self.inside[..., None]).sum(axis=1)
        return days

    @property
    def main_source(self) -> NDArray[np.int64]:
        """The source of most of each month's estimates, as a place in `SOURCES`."""
        counts = np.array([self.count(self.source == each) for each in range(len(SOURCES))])
        return np.asarray(counts.argmax(axis=0))


class Estimator:
    def __init__(self, network: Network, models: MonthlyModels, whole_mm: bool) -> None:
        self.network, self.models, self._whole_mm = network, models, whole_mm
        trusted = {source for source in models.days if models.tables.gap_trust[source].any()}
        # For each source at hand, the fullest part of it that has a model with skill.
        self._best = np.array(
            [max(s for s in trusted | {0} if s & at_hand == s) for at_hand in range(len(SOURCES))]
        )

    def days(
        self,
        record: Record,
        days: Days,
        places: Places,
        rained: NDArray[np.bool_],
        allowed: int = EVERY_SOURCE,
    ) -> tuple[Distribution, NDArray[np.int64]]:
        """Estimate the rain for pairs of day and station, and return it with its source.

        The pairs must be sorted by day.
        """
        steps = self._usual_steps(days, places)
        source = np.zeros(len(days), np.int64)
        for part in _batches(days, places):
            grid, at = spanned(days[part], places[part])
            source[part] = self._best[sources_at_hand(self.network, record, *grid)[at] & allowed]
            rows = part[source[part] > 0]
            if not len(rows):
                continue
            # The models share most of their features, so one table serves them all.
            models = {each: self.models.days[each] for each in set(source[rows].tolist())}
            names = list(dict.fromkeys(name for m in models.values() for name in m.features))
            columns, (grid, at) = (
                {n: c for c, n in enumerate(names)},
                spanned(days[rows], places[rows]),
            )
            table = gap_features(names, self.network, record, *grid)[at]
            for each, model in models.items():
                its = source[rows] == each
                chances = model.run(table[its].take([columns[n] for n in model.features], axis=1))
                shift = steps_of_bins(chances) - steps[rows[its]]
                steps[rows[its]] += self.models.tables.gap_trust[each] * shift
        steps[rained, 0] = _CERTAIN
        return Distribution.from_steps(steps, self._whole_mm), source

    def normal_days(self, days: Days, places: Places) -> Distribution:
        return Distribution.from_steps(self._usual_steps(days, places), self._whole_mm)

    def month_days(
        self,
        record: Record,
        gauges: Gauges,
        months: Months,
        targets: Places,
        ended: date,
        allowed: int = EVERY_SOURCE,
    ) -> MonthDays:
        """Return the months' days: observed or estimated up to `ended`, and normal after it.

        `gauges` holds the targets alone.
        """
        days, inside = month_days(months)
        seen = by_month(gauges, months)
        seen[:, days > np.datetime64(ended)] = np.nan
        figures = self._usual[day_of_year(days)[..., None], targets]
        usual = (figures * inside[..., None, None]).sum(axis=1, keepdims=True)
        scales = np.repeat(self.expected(months, targets)[:, None] / usual, days.shape[1], axis=1)

        source = np.full(seen.shape[1:], -1)
        past = inside & (days <= np.datetime64(ended))
        missed = np.isnan(seen[:2]).any(axis=0) & past[..., None]
        if missed.any():
            month, day, target = np.nonzero(missed)
            rained = seen[2][missed] == 1
            rain, found = self.days(record, days[month, day], targets[target], rained, allowed)
            source[missed] = found
            better = (found > 0) | rained
            at = month[better], day[better], target[better]
            figures[at] = day_figures(rain)[better]
            scales[at] = np.insert(self.models.tables.gap_spread[found[better]], [0, 0], 1, axis=1)
        return MonthDays(days, inside, seen, source, figures, scales)

    def months(self, record: Record, days: MonthDays, months: Months, targets: Places) -> Sums:
        """Sum the days into months, blending in the month models where a whole month is missing."""
        sums, source = days.sums(), days.main_source
        silent = days.count(np.isfinite(days.seen[0]) | (days.seen[2] == 1)) == 0
        figures = sums.figures.copy()
        for place, name in enumerate(SAME_MONTH):
            weights = self.models.tables.month_blend[source, place] * silent[..., None]
            if weights.any():
                gap = self.by_model(name, record, months, targets) - figures[..., MEANS]
                figures[..., MEANS] += weights * np.nan_to_num(gap)
        return replace(sums, figures=figures)

    def by_model(
        self,
        name: MonthModel,
        record: Record,
        months: Months,
        targets: Places,
        ahead: NDArray[np.int64] | int = 0,
    ) -> Floats:
        """Return one month model's wet days and rain, as [month, target, 2].

        They are NaN where the model lacks its inputs.
        """
        if (model := self.models.months.get(name)) is None:
            return np.full((len(months), len(targets), 2), np.nan)
        table = month_features(model.features, self.network, record, months, targets, ahead)
        anomaly = model.run(table) * anomaly_units(self.network, months, targets)
        anomaly[np.isnan(table[..., 0])] = np.nan
        normal = self.normal(months, targets).figures[..., MEANS]
        return np.maximum(normal + anomaly * lengths(months)[:, None, None], 0)

    def normal(self, months: Months, targets: Places) -> Sums:
        days = lengths(months)[:, None].repeat(len(targets), axis=1)
        figures = self._normals(months, targets)[..., : len(FIGURES)]
        return Sums(0 * days, np.zeros(days.shape), days, figures)

    def trend(self, months: Months, targets: Places) -> Floats:
        """Return what recent years add to the normal wet days and rain, as [month, target, 2]."""
        return self._normals(months, targets)[..., TREND]

    def expected(self, months: Months, targets: Places) -> Floats:
        """Return the figures for months of which nothing is known: the normal with its trend."""
        figures = self.normal(months, targets).figures
        figures[..., MEANS] += self.trend(months, targets)
        return figures

    def _usual_steps(self, days: Days, places: Places) -> Floats:
        return self.network.normals.steps[day_of_year(days), places].astype(np.float64)

    def _normals(self, months: Months, targets: Places) -> Floats:
        daily = self.network.normals.months[month_of_year(months)[:, None], targets]
        return daily.astype(np.float64) * lengths(months)[:, None, None]

    @cached_property
    def _usual(self) -> Table:
        return usual_figures(self.network.normals, self._whole_mm)


def _batches(days: Days, places: Places) -> list[NDArray[np.int64]]:
    """Split the indices of (day, station) pairs into batches of whole days."""
    if not len(days):
        return []
    each = max(_CELLS_AT_ONCE // len(np.unique(places)), 1)
    return np.split(np.arange(len(days)), np.unique(days, return_index=True)[1][each::each])
