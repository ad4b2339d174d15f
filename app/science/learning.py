"""Learning what weather models are worth, a day at a time.

Each day's cases are first scored with what was known before it, and only then learnt from. So every
score is of days that the coefficients had not seen, and a model earns its say by those scores.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from app.science.blending import (
    CENTRE_TERMS,
    HORIZONS,
    SCALE_TERMS,
    SHAPE,
    TERMS,
    TERMS_WITHOUT_MODEL,
    Base,
    Inputs,
    Learnt,
    Lesson,
    horizon_of,
)
from app.science.distribution import LADDER_MM, Distribution, Floats
from app.science.runs import Signal
from app.science.screening import Mask

# A model has earned a horizon once its gain there is so many standard errors, and so large.
EARNING_ERRORS = 2.0
LEAST_GAIN = 0.02
LOSING_ERRORS = 2.5  # of loss, in recent days
TRIED_DAYS = 60

# Error from this amount up counts twice.
HEAVY_FROM_MM = 23

# A forecast is made days before its rain, so it is scored with coefficients as old as this.
_SCORING_LAG_DAYS = 3

# Half-lives, in days with cases. The first two are a lone gauge's, and a network forgets sooner.
_COEFFICIENTS_DAYS = 1_500
_WEIGHTS_DAYS = 365
_SCORES_DAYS = 180
_RECENT_SCORES_DAYS = 7

# How far a coefficient is expected to lie from zero: its level, its slope and its bend.
_BY_AMOUNT_SD, _BY_HORIZON_SD = np.array([1.0, 0.7, 0.4]), np.array([1.0, 0.2, 0.1])
_COEFFICIENT_SD = 0.5
_LATENT_SD, _SEASON_SD = 0.5, 0.1
_WEIGHT_SD = 0.3

_IN_CONTROL = np.isin(TERMS, TERMS_WITHOUT_MODEL).repeat(SHAPE[1] * SHAPE[2])

_NEWTON_STEPS = 2
_LOOSENING_DAYS, _MOST_LOOSENING = 100, 16
_LONGEST_STEP = 0.5

# Gives the slope and the curvature of some cases' log likelihood, at some coefficients.
_Slopes = Callable[[Floats], tuple[Floats, Floats]]


class _Day(NamedTuple):
    """One day's cases: the forecasts of it at every lead and station."""

    base: Base
    observed_mm: Floats
    worth: float  # in lone gauges' days. Stations share their weather, so it is their root
    weight: float  # of each case

    def at(self, cases: Mask) -> Self:
        return self._replace(base=self.base.at(cases), observed_mm=self.observed_mm[cases])

    def steps_tried(self) -> tuple[tuple[NDArray[np.int64], ...], Mask]:
        """Return the case and rung of each step that was tried, and whether the rain passed it."""
        reached = self.observed_mm.round(3)[:, None] >= LADDER_MM
        steps = np.nonzero(np.column_stack([np.ones(len(reached), bool), reached[:, :-1]]))
        return steps, reached[steps]


class _Regression:
    """A regression that takes its cases a day at a time, and slowly forgets.

    The log likelihood of all earlier cases is held as a quadratic in the coefficients.
    """

    def __init__(self, mean: Floats, sd: Floats, half_life: float) -> None:
        self._prior_mean, self._prior_sd, self._half_life, self._days = mean, sd, half_life, 0
        self._curvature, self._pull = np.zeros((len(sd), len(sd))), np.zeros(len(sd))
        self._means = deque([mean], maxlen=_SCORING_LAG_DAYS)

    @property
    def mean(self) -> Floats:
        return self._means[-1]

    @property
    def mean_for_scoring(self) -> Floats:
        return self._means[0]

    def learn(self, slopes: _Slopes, day: _Day) -> None:
        kept, self._days = 0.5 ** (day.worth / self._half_life), self._days + 1
        mean, old_curvature, old_pull = self.mean, kept * self._curvature, kept * self._pull
        # A tight prior guards the first weeks, and would only hold back a long record.
        prior = self._prior_sd**-2.0 / min(1 + self._days / _LOOSENING_DAYS, _MOST_LOOSENING)
        for _ in range(_NEWTON_STEPS):
            slope, curvature = (day.weight * each for each in slopes(mean))
            self._curvature = old_curvature + curvature
            self._pull = old_pull + curvature @ mean + slope
            pull = self._pull + prior * self._prior_mean
            step = np.linalg.solve(self._curvature + np.diag(prior), pull) - mean
            # One wild value must not throw the coefficients far.
            mean = mean + step / max(np.abs(step).max() / _LONGEST_STEP, 1)
        self._means.append(mean)


def _logistic(rows: Floats, offset: Floats, passed: Mask) -> _Slopes:
    def slopes(mean: Floats) -> tuple[Floats, Floats]:
        chance = expit(offset + rows @ mean)
        return rows.T @ (passed - chance), (rows.T * np.maximum(chance * (1 - chance), 0.01)) @ rows

    return slopes


class _Gains:
    """A model's gains over the gauges alone, by horizon, with older days counting for less."""

    def __init__(self, half_life: float) -> None:
        self._kept = 0.5 ** (1 / half_life)
        self._gain, self._error, self._error_squared, self._pooled, self._pooled_squared = np.zeros(
            (5, HORIZONS)
        )

    def add(self, gain: Floats, error: Floats) -> None:
        """Add one day's sums. They are one draw, since its stations share their weather."""
        kept = np.where(error > 0, self._kept, 1)
        pooled = np.convolve(gain, [0.5, 1, 0.5], "same") * (error > 0)
        self._gain, self._error = kept * self._gain + gain, kept * self._error + error
        self._error_squared = kept**2 * self._error_squared + error**2
        self._pooled = kept * self._pooled + pooled
        self._pooled_squared = kept**2 * self._pooled_squared + pooled**2

    @property
    def share(self) -> Floats:
        return np.asarray(self._gain / np.maximum(self._error, 1e-9))

    @property
    def standard_errors(self) -> Floats:
        return np.asarray(self._pooled / np.sqrt(np.maximum(self._pooled_squared, 1e-18)))

    @property
    def days(self) -> Floats:
        """In a dry spell one shower can be all that counts, so days are counted by weight."""
        return np.asarray(self._error**2 / np.maximum(self._error_squared, 1e-18))


class _Model:
    """One weather model's regressions, and its record.

    In a long wet spell, a regression gains on the gauges whatever the model says. So the model must
    also gain on a control, which learns from the same days without it.
    """

    def __init__(self) -> None:
        sd = (_COEFFICIENT_SD * np.ones(SHAPE) * _BY_AMOUNT_SD[:, None] * _BY_HORIZON_SD).ravel()
        self._shifts = _Regression(0 * sd, sd, _COEFFICIENTS_DAYS)
        self._control = _Regression(0 * sd[_IN_CONTROL], sd[_IN_CONTROL], _COEFFICIENTS_DAYS)
        centre_sd, scale_sd = (
            np.array([_SEASON_SD if "season" in term else _LATENT_SD for term in terms])
            for terms in (CENTRE_TERMS, SCALE_TERMS)
        )
        sd = np.concatenate([centre_sd, centre_sd / 2, scale_sd / 2, scale_sd / 4])
        # At first, a model's rain is taken at its word.
        self._latent = _Regression(
            np.eye(len(sd))[CENTRE_TERMS.index("root")], sd, _COEFFICIENTS_DAYS
        )
        self._gains, self._recent_gains = _Gains(_SCORES_DAYS), _Gains(_RECENT_SCORES_DAYS)
        self._gains_on_control = _Gains(_SCORES_DAYS)

    def learnt(self) -> Learnt:
        gains = self._gains
        sure = np.minimum(gains.standard_errors, self._gains_on_control.standard_errors)
        earned = (sure >= EARNING_ERRORS) & (gains.share >= LEAST_GAIN)
        # A model that keeps losing to the gauges is set aside before its long record would show it.
        earned &= self._recent_gains.standard_errors > -LOSING_ERRORS
        skill, days = gains.share * earned, gains.days
        # A run that comes after the time is fresher than those learnt from, and no worse.
        for place in reversed(range(HORIZONS - 1)):
            if not skill[place] and days[place] < days[place + 1 :].max() / 2:
                skill[place] = skill[place + 1]
        coefficients = self._shifts.mean.reshape(SHAPE), self._latent.mean
        return Learnt(*coefficients, skill, days >= TRIED_DAYS)

    def score_and_learn(self, day: _Day, said: Signal, whole_mm: bool) -> Floats:
        """Return the shifts that it was scored by, as [case, rung]."""
        inputs, control = Inputs.of(day.base, said), np.zeros(len(_IN_CONTROL))
        control[_IN_CONTROL] = self._control.mean_for_scoring
        shifts = inputs.mean_shifts(
            self._shifts.mean_for_scoring.reshape(SHAPE), self._latent.mean_for_scoring
        )
        forecasts = map(
            day.base.shifted, (0 * shifts, shifts, inputs.shifts(control.reshape(SHAPE)))
        )
        rain = Distribution.from_steps(np.array([*forecasts]), whole_mm)
        errors = rain.crps_by_rung(np.tile(day.observed_mm, (3, 1))) @ (
            1 + (LADDER_MM >= HEAVY_FROM_MM)
        )
        gauges, own, without = (
            np.bincount(horizon_of(said), e, HORIZONS).astype(float) for e in errors
        )
        self._gains.add(gauges - own, gauges)
        self._recent_gains.add(gauges - own, gauges)
        self._gains_on_control.add(without - own, without)

        steps, passed = day.steps_tried()
        rows, offset = inputs.rows(*steps), day.base.steps[steps]
        self._shifts.learn(_logistic(rows, offset, passed), day)
        self._control.learn(_logistic(rows[:, _IN_CONTROL], offset, passed), day)
        bins = LADDER_MM.searchsorted(day.observed_mm.round(3), "right")
        self._latent.learn(lambda mean: inputs.latent.slopes(mean, bins), day)
        return shifts


class Learner:
    """`lesson` is what the days so far have taught."""

    def __init__(self, whole_mm: bool) -> None:
        self.lesson, self._whole_mm = Lesson(), whole_mm
        self._models: dict[str, _Model] = defaultdict(_Model)
        self._together: dict[tuple[str, ...], _Regression] = {}

    def learn(
        self, base: Base, signals: Mapping[str, Signal], observed_mm: Floats, stations: int
    ) -> None:
        """Learn from the forecasts of one day, at all of its leads and `stations`."""
        day = _Day(base, observed_mm, np.sqrt(stations), 2 * np.sqrt(stations) / len(observed_mm))
        shifts = {name: np.zeros(base.steps.shape) for name in signals}
        for name, said in signals.items():
            if (cases := said.present).any():
                its = day.at(cases), said.at(cases)
                shifts[name][cases] = self._models[name].score_and_learn(*its, self._whole_mm)
        for names, cases in self.lesson.groups(signals):
            if len(names) > 1:
                steps, passed = day.at(cases).steps_tried()
                rows = np.column_stack([shifts[name][cases][steps] for name in names])
                self._weights(names).learn(_logistic(rows, base.steps[cases][steps], passed), day)
        self.lesson = Lesson(
            {name: model.learnt() for name, model in self._models.items()},
            {names: regression.mean for names, regression in self._together.items()},
        )

    def _weights(self, names: tuple[str, ...]) -> _Regression:
        if names not in self._together:
            sd = np.full(len(names), _WEIGHT_SD)
            self._together[names] = _Regression(self.lesson.weights_of(names), sd, _WEIGHTS_DAYS)
        return self._together[names]
