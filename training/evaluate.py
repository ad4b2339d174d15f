"""The scores that a manifest states, and the skill that each forecast claims."""

import numpy as np

from app.models.fallback import LEADS, Evidence
from app.models.forecaster import Forecaster
from app.models.manifest import Period, Scores
from app.science.peers import Peers
from app.science.raindays import Issue
from app.science.record import Record
from app.science.scores import skill
from app.science.screening import Verdicts, faults_in_hindsight, for_hindcast, without
from training.dataset import with_outages
from training.marks import Marks, error, replay

# A case tested on fewer forecasts than this claims no skill.
LEAST_FORECASTS = 100


def inputs_and_truth(record: Record, peers: Peers) -> tuple[Record, Record]:
    """What the service would have used, and the days that are sound enough to score it on."""
    faults = faults_in_hindsight(record, peers)
    return for_hindcast(record, peers, Verdicts.none()), without(record, *faults.values())


def scores(marks: Marks) -> Scores:
    observed = ~np.isnan(marks.rain_mm)
    tables = marks.daily.ours, marks.daily.climatology, *marks.right_class.swapaxes(0, 1)
    means = np.where(observed, tables, 0).sum(axis=1) / np.maximum(observed.sum(axis=0), 1)
    return Scores(**dict(zip(Scores.model_fields, means.round(4).tolist(), strict=True)))


def claimed_skill(
    forecaster: Forecaster, known: Record, truth: Record, period: Period, issue: Issue, seed: int
) -> dict[Evidence, list[float]]:
    """For each case of who reported: the fullest with every report in, the rest with outages."""
    full = list(Evidence).index(Evidence.STATION_AND_MOST)
    cases = _by_evidence(forecaster, with_outages(known, seed), truth, period, issue)
    cases[full] = _by_evidence(forecaster, known, truth, period, issue)[full]
    forecasts, ours, usual = cases.swapaxes(0, 1)
    gain = np.where(forecasts >= LEAST_FORECASTS, skill(ours, usual), 0)
    # Fewer reports cannot give more skill; where they seem to, it is their smaller sample.
    claimed = np.minimum(gain, gain[full]).round(3) + 0.0
    return dict(zip(Evidence, claimed.tolist(), strict=True))


def _by_evidence(
    forecaster: Forecaster, known: Record, truth: Record, period: Period, issue: Issue
) -> np.ndarray:
    """[evidence, sum, lead]: forecasts, their error, and climatology's."""
    tally = np.zeros((len(Evidence), 3, LEADS))
    for _, outcome, fresh, rain in replay(forecaster, known, truth, period, issue):
        sums = np.nan_to_num([1 + 0 * rain, error(outcome.rain, rain), error(outcome.normal, rain)])
        for case in range(len(Evidence)):
            tally[case] += sums[:, fresh & (outcome.coverage.evidence == case)].sum(axis=1)
    return tally
