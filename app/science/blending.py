"""Moving a gauge forecast's odds by what weather models say, as far as each has earned.

Like calibration, it adds a shift to the log odds of each step up the ladder of amounts. So any
coefficients give a valid distribution, and none give the gauges' own forecast.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from app.science.distribution import LADDER_MM, Floats
from app.science.latent import Latent
from app.science.raindays import YEAR_DAYS, day_of_year
from app.science.runs import Signal
from app.science.screening import Mask

# What a model has earned is counted for each day of its run, up to this one.
HORIZONS = 17

# A shift is a sum of terms. Each term's coefficient has a level, and may slope and bend with the
# amount and with the horizon. So all stations, leads and amounts are learnt from together.
TERMS = (
    *("one", "log_ratio", "anomaly", "earlier_runs", "spread", "wet_share"),
    *("near_rung", "spreads_above_rung", "members_odds", "usual_odds", "gauges_shift"),
    *("season_cos", "season_sin", "anomaly_season_cos", "anomaly_season_sin"),
)
TERMS_WITHOUT_MODEL = ("one", "usual_odds", "gauges_shift", "season_cos", "season_sin")
_ROOTS = np.sqrt(LADDER_MM)
_AMOUNT = np.log(LADDER_MM + 1) / 2 - 1
_BY_AMOUNT = np.stack([np.ones_like(_AMOUNT), _AMOUNT, _AMOUNT**2 - 0.5], axis=-1)
SHAPE = len(TERMS), _BY_AMOUNT.shape[1], 3  # the last is by horizon

# Each has a level, and a slope with the horizon.
CENTRE_TERMS = (
    *("root", "one", "earlier_runs", "wet_share", "usual_root", "gauges_odds"),
    *("season_cos", "season_sin"),
)
SCALE_TERMS = (
    "one",
    "log_spread",
    "log_root",
    "wet_share",
    "log_usual_root",
    "season_cos",
    "season_sin",
)

_FLOOR = 0.3  # keeps logarithms finite on dry days, in square-root millimetres

_MOST_SHIFT = 6.0

# No step is surer than this, and past the ladder the chance falls at least as over its last step.
_HIGHEST_ODDS = np.array([*[7.0] * (len(LADDER_MM) - 1), 0.0])


class Base(NamedTuple):
    """Forecasts from gauges alone, as arrays of [case] or [case, rung]."""

    steps: Floats
    usual_steps: Floats
    usual_root: Floats  # climatology's mean square root of rain

    def at(self, which: Any) -> Self:
        return type(self)(*(each[which] for each in self))

    def shifted(self, shifts: Floats) -> Floats:
        return np.asarray(np.minimum(self.steps + shifts, np.maximum(_HIGHEST_ODDS, self.steps)))


class Learnt(NamedTuple):
    """What is known of one model. The last two are by horizon."""

    coefficients: Floats  # of `SHAPE`
    latent: Floats  # the coefficients of its `Latent`
    skill: Floats  # the share of the gauge forecast's error that it removes; 0 until it is earned
    tried: Mask  # it has been scored on enough days to be judged


@dataclass(frozen=True)
class Lesson:
    """What had been learnt of every model by one day."""

    models: Mapping[str, Learnt] = field(default_factory=dict)
    # For models that speak of the same day, in order of name: the weight of each one's shift.
    weights: Mapping[tuple[str, ...], Floats] = field(default_factory=dict)

    def skill(self, model: str, said: Signal) -> Floats:
        """Return what a model has earned at the horizon of each thing that it says."""
        if model not in self.models:
            return np.zeros(said.present.shape)
        return np.asarray(self.models[model].skill[horizon_of(said)] * said.present)

    def is_untried(self, model: str, said: Signal) -> Mask:
        tried = model in self.models and self.models[model].tried[horizon_of(said)]
        return np.asarray(said.present & ~np.asarray(tried) & (self.skill(model, said) == 0))

    def weights_of(self, models: tuple[str, ...]) -> Floats:
        """Until models have been seen together, the more skilful counts for far more."""
        if models in self.weights:
            return self.weights[models]
        merit = np.array([self.models[model].skill.max() for model in models]) ** 4
        return np.asarray(merit / merit.sum())

    def groups(self, signals: Mapping[str, Signal]) -> Iterator[tuple[tuple[str, ...], Mask]]:
        """Yield each set of models that have earned a say in the same cases, with those cases."""
        names = sorted(signals)
        earned = sum((self.skill(name, signals[name]) > 0) << n for n, name in enumerate(names))
        for bits in np.unique(earned).tolist():
            if bits:
                yield tuple(m for n, m in enumerate(names) if bits >> n & 1), earned == bits

    def shifts(self, base: Base, signals: Mapping[str, Signal]) -> Floats:
        """Return the shifts to the base's steps, as [case, rung]."""
        shifts = np.zeros(base.steps.shape)
        for models, cases in self.groups(signals):
            for model, weight in zip(models, self.weights_of(models), strict=True):
                inputs = Inputs.of(base.at(cases), signals[model].at(cases))
                learnt = self.models[model]
                shifts[cases] += weight * inputs.mean_shifts(learnt.coefficients, learnt.latent)
        return shifts


class Inputs(NamedTuple):
    """What one model's shifts are a linear function of."""

    terms: Floats  # [case, rung, term]
    by_horizon: Floats  # [case, level or slope or bend]
    latent: Latent
    steps: Floats  # the base's

    @classmethod
    def of(cls, base: Base, said: Signal) -> Self:
        root, spread, wet, horizon = (
            said.figures[name].astype(np.float64)[:, None]
            for name in ("root", "root_spread", "wet_share", "horizon_days")
        )
        usual, earlier = base.usual_root[:, None], said.earlier_root[:, None]
        anomaly = (root - usual) / (1 + usual)
        angle = 2 * np.pi * day_of_year(said.figures["day"])[:, None] / YEAR_DAYS
        season = np.cos(angle), np.sin(angle)
        # Each is scaled so that its coefficient may be expected near 1.
        columns = (
            np.ones(1),
            np.log((root + _FLOOR) / (usual + _FLOOR)),
            anomaly,
            np.log((earlier + _FLOOR) / (root + _FLOOR)),
            spread / (1 + usual),
            wet - 0.5,
            np.tanh((root - _ROOTS) / (1 + spread)),
            np.arcsinh((root - _ROOTS) / (_FLOOR + spread)) / 2,
            _members_odds(said.figures["deciles_mm"].astype(np.float64)) / 2,
            base.usual_steps.clip(-4, 4) / 2,
            base.steps - base.usual_steps,
            *(part / 5 for part in season),
            *(part * anomaly / 2 for part in season),
        )
        # From about -1 on a run's first day to 1 on its last.
        late = np.log(horizon[:, 0].clip(1, HORIZONS) / 4)
        by_horizon = np.stack([np.ones_like(late), late, late**2 - 0.5], axis=-1)
        gauges_odds = base.steps[:, :2].clip(-4, 4).mean(axis=1, keepdims=True)
        one, logs = np.ones_like(root), np.log(np.hstack([root, usual]) + _FLOOR)
        centre = root, one, earlier - root, wet - 0.5, usual, gauges_odds, *season
        scale = one, np.log(spread + 0.05), logs[:, :1], wet - 0.5, logs[:, 1:], *season
        latent = Latent(
            *(np.hstack([*each, np.hstack(each) * late[:, None]]) for each in (centre, scale))
        )
        return cls(np.stack(np.broadcast_arrays(*columns), axis=-1), by_horizon, latent, base.steps)

    def mean_shifts(self, coefficients: Floats, latent: Floats) -> Floats:
        """Return the mean of the two regressions' shifts, as [case, rung]."""
        to_latent = (self.latent.steps(latent) - self.steps).clip(-_MOST_SHIFT, _MOST_SHIFT)
        return np.asarray((self.shifts(coefficients) + to_latent) / 2)

    def shifts(self, coefficients: Floats) -> Floats:
        by_rung = np.einsum("tah,ra->hrt", coefficients, _BY_AMOUNT).reshape(SHAPE[-1], -1)
        by_case = (self.by_horizon @ by_rung).reshape(self.terms.shape)
        return np.asarray((self.terms * by_case).sum(axis=-1))

    def rows(self, case: NDArray[np.int64], rung: NDArray[np.int64]) -> Floats:
        """Return the multiplier of every coefficient at these steps, as [step, coefficient]."""
        shapes = _BY_AMOUNT[rung][:, :, None] * self.by_horizon[case][:, None, :]
        rows = self.terms[case, rung][:, :, None] * shapes.reshape(len(case), 1, -1)
        return np.asarray(rows.reshape(len(case), -1))


def horizon_of(said: Signal) -> NDArray[np.int64]:
    """Return each day's place among the `HORIZONS`."""
    return np.asarray(np.ceil(said.figures["horizon_days"]).clip(1, HORIZONS) - 1, np.int64)


def _members_odds(deciles_mm: Floats) -> Floats:
    """Return a model's own log odds of each step, with every member blurred a little."""
    blurred = (np.sqrt(deciles_mm)[:, :, None] - _ROOTS) / (0.25 + 0.15 * _ROOTS)
    reach = expit(blurred).mean(axis=1) + 1e-3
    below = np.column_stack([np.ones(len(reach)), reach[:, :-1]])
    return np.asarray(logit((reach / below).clip(0.03, 0.97)))
