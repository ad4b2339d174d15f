"""What the validation years decide: each blend's weight, each spread, and the trend."""

from dataclasses import replace

import numpy as np

from app.models.estimator import Estimator, MonthDays
from app.models.monthly import SAME_MONTH, MonthlyTables
from app.models.outlooks import MONTHS_AHEAD
from app.science.distribution import Floats
from app.science.gap_features import SOURCES
from app.science.gauges import Gauges
from app.science.month_sums import MEANS, VARIANCES
from app.science.months import Months
from app.science.record import Record
from training.dataset import with_outages
from training.monthly.normals import USUAL_INFLATION, outcomes

# A gain counts if chance would give it in one record of 20. Stations share their weather, so
# the months are the sample.
SIGMAS = 1.645
LEAST_MONTHS = 24

# So many station-months weigh as much as the usual inflation.
SPREAD_MONTHS = 12


def is_gain(errors: Floats, shift: Floats) -> Floats:
    """1 where adding `shift` to estimates clearly cuts their `errors`, and 0 where not.

    Both are [month, station, 2], and an error is the outcome less its estimate.
    """
    cuts = errors**2 - (errors - shift) ** 2
    gains = np.nansum(cuts, axis=1)[np.isfinite(cuts).any(axis=(1, 2))]
    if len(gains) < LEAST_MONTHS:
        return np.zeros(2)
    clear: Floats = 1.0 * (gains.mean(axis=0) > SIGMAS * gains.std(axis=0) / np.sqrt(len(gains)))
    return clear


def weight(errors: Floats, shift: Floats) -> Floats:
    """The share of `shift` that least squares gives, if that is a gain."""
    shift = shift + 0 * errors
    along, size = (np.nansum(shift * each, axis=(0, 1)) for each in (errors, shift))
    share = np.clip(along / np.maximum(size, 1e-9), 0, 1).round(3)
    gained: Floats = share * is_gain(errors, share * shift)
    return gained


def silent_days(estimator: Estimator, record: Record, months: Months, allowed: int) -> MonthDays:
    """Every station's days, each estimated as if it alone had been silent."""
    nothing = Gauges.of_days(replace(record, values=np.full_like(record.values[:1], np.nan)))
    everyone = estimator.network.everyone
    return estimator.month_days(record, nothing, months, everyone, record.last, allowed)


def supported_trend(estimator: Estimator, record: Record, months: Months) -> Floats:
    everyone = estimator.network.everyone
    errors = outcomes(record, months) - estimator.normal(months, everyone).figures[..., MEANS]
    return is_gain(errors, estimator.trend(months, everyone))


def calibrated(estimator: Estimator, record: Record, months: Months, seed: int) -> MonthlyTables:
    """The estimator's tables, whose spreads and weights are neutral, with those filled in."""
    tables, everyone = estimator.models.tables, estimator.network.everyone
    truth = outcomes(record, months)
    spread, blend = tables.gap_spread.copy(), tables.month_blend.copy()
    versions = record, with_outages(record, seed)
    said = [[estimator.by_model(n, v, months, everyone) for v in versions] for n in SAME_MONTH]
    for source in range(1, len(SOURCES)):
        days = [silent_days(estimator, known, months, source) for known in versions]
        figures = np.concatenate([each.sums().figures for each in days], axis=1)
        its = np.concatenate([each.main_source == source for each in days], axis=1)
        outcome = np.where(its[..., None], np.tile(truth, (1, len(versions), 1)), np.nan)
        errors = outcome - figures[..., MEANS]
        for place in range(len(SAME_MONTH)):
            if source & (1 << place):  # the source has this model's inputs
                shift = np.concatenate(said[place], axis=1) - (outcome - errors)
                blend[source, place] = weight(errors, shift)
                errors -= blend[source, place] * np.nan_to_num(shift)
        spread[source, :2] = _inflation(errors, figures[..., VARIANCES])
    ahead = _ahead(estimator, record, months, truth)
    return replace(tables, gap_spread=spread, month_blend=blend, month_ahead=ahead)


def _inflation(errors: Floats, variances: Floats) -> Floats:
    known = np.isfinite(errors).all(axis=-1)
    ratio = (errors[known] ** 2).sum(axis=0) / np.maximum(variances[known].sum(axis=0), 1e-9)
    count = known.sum()
    inflation: Floats = (count * ratio + SPREAD_MONTHS * USUAL_INFLATION) / (count + SPREAD_MONTHS)
    return inflation


def _ahead(estimator: Estimator, record: Record, months: Months, truth: Floats) -> Floats:
    """From the first lead without a gain, the outlook is the normal."""
    everyone = estimator.network.everyone
    normal = estimator.normal(months, everyone).figures[..., MEANS]
    errors = truth - estimator.expected(months, everyone)[..., MEANS]
    weights = np.array(
        [
            weight(errors, estimator.by_model("ahead", record, months, everyone, ahead) - normal)
            for ahead in MONTHS_AHEAD[1:].tolist()
        ]
    )
    kept: Floats = weights * np.cumprod(weights > 0, axis=0)
    return kept
