"""Scoring a finished bundle through the code that serves it."""

import numpy as np

from app.core.distribution import Distribution, Floats
from app.core.raindays import Issue
from app.core.record import Record
from app.core.routing import CLASS_EDGES_MM
from app.core.scores import crps, skill
from app.core.summary import Summary
from app.inference.fallback import LEADS, Evidence
from app.inference.forecaster import Forecaster
from app.inference.manifest import Period, Scores
from training.dataset import batches, outcomes, with_outages

# A case tested on fewer forecasts than this claims no skill.
LEAST_FORECASTS = 100


def evaluate(
    forecaster: Forecaster, record: Record, period: Period, issue: Issue, seed: int
) -> tuple[Scores, dict[Evidence, list[float]]]:
    """Scores with every report in, and the skill for each case of who reported."""
    record = record.between(record.first, period.last)
    whole = _tally(forecaster, record, record, period, issue)
    cases = _tally(forecaster, with_outages(record, seed), record, period, issue)
    full = list(Evidence).index(Evidence.STATION_AND_MOST)
    cases[full] = whole[full]

    count, *sums = whole.sum(axis=0)
    error, hits, usual_error, usual_hits = (sums / np.maximum(count, 1)).round(4).tolist()
    scores = Scores(
        crps_mm=error,
        climatology_crps_mm=usual_error,
        accuracy=hits,
        climatology_accuracy=usual_hits,
    )
    forecasts, ours, _, usual, _ = cases.swapaxes(0, 1)
    gain = np.where(forecasts >= LEAST_FORECASTS, skill(ours, usual), 0)
    # Fewer reports cannot give more skill; where they seem to, it is their smaller sample.
    claimed = np.minimum(gain, gain[full]).round(3) + 0.0
    return scores, dict(zip(Evidence, claimed.tolist(), strict=True))


def _tally(
    forecaster: Forecaster, known: Record, truth: Record, period: Period, issue: Issue
) -> Floats:
    """[evidence, sum, lead]: forecasts, then error and hits, then climatology's."""
    everyone = forecaster.network.everyone
    tally = np.zeros((len(Evidence), 5, LEADS))
    for origins in batches(period.first, period.last, len(everyone)):
        outcome = forecaster.forecast(known, origins, everyone, issue)
        rain = outcomes(truth, origins).astype(np.float64)
        sums = [np.ones_like(rain), *_marks(outcome.rain, rain), *_marks(outcome.normal, rain)]
        marks = np.where(np.isnan(rain), 0, sums)
        fresh = outcome.footing.uses(issue) & (outcome.footing.age == 0)
        for case in range(len(Evidence)):
            tally[case] += marks[:, fresh & (outcome.footing.evidence == case)].sum(axis=1)
    return tally


def _marks(forecast: Distribution, rain: Floats) -> tuple[Floats, Floats]:
    summary = Summary.of(forecast)
    hit = summary.classes.argmax(axis=-1) == np.digitize(rain, CLASS_EDGES_MM)
    return crps(rain, summary.deciles), hit.astype(np.float64)
