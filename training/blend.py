"""Weighting and calibrating the members on the validation years."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.models.fallback import LEADS
from app.models.forecaster import AHEAD
from app.science.calibration import TERMS, Blends, Estimates
from app.science.distribution import Distribution, Floats
from app.science.raindays import day_of_year
from app.science.totals import SPANS, over_spans, total_terms, usual_steps
from training.calibrate import Cases
from training.examples import Examples
from training.member import Progress
from training.shares import best_shares


class Blending(NamedTuple):
    blends: Blends  # of all members; of each alone; and, if there are several, without each
    totals: Floats  # [span, term, rung]


def blend(
    estimates: Estimates,
    shape_figures: Sequence[int],
    validation: Examples,
    whole_mm: bool,
    progress: Progress,
) -> Blending:
    """`shape_figures` says how many of the estimates' each member gave."""
    alone = np.eye(len(shape_figures), dtype=bool)
    teams = [alone.any(axis=0), *alone, *(~alone if len(alone) > 1 else ())]
    normal, anomaly = validation.normal.astype(np.float64), validation.anomaly
    season = day_of_year(validation.origin[:, None] + AHEAD)
    usual = validation.normals.steps[season, validation.place[:, None]]

    weights, coefficients, count = [], [], len(TERMS)
    for lead in progress(range(LEADS)):
        said = Estimates(estimates.anomaly[lead, None], estimates.shape[lead, None])
        cases = Cases(validation.rain_mm[:, lead], usual[:, lead], validation.origin, whole_mm)
        shares = np.zeros((len(teams), len(alone)))
        fitted: list[Floats] = []
        for team, share in zip(teams, shares, strict=True):
            share[team] = best_shares(said.anomaly[0][:, team], anomaly[:, lead], validation.origin)
            inputs = said.inputs(share[None], normal[:, lead, None])[0]
            inputs[:, len(TERMS) :] *= team.repeat(shape_figures)
            if count and not fitted:  # once skill has run out, its return would be chance
                counts = sorted({2, len(TERMS), inputs.shape[1]})
                count = cases.best_terms(inputs, counts, likely=lead == 0)
            fitted.append(cases.coefficients(inputs, count))
        weights.append(shares)
        coefficients.append(fitted)

    blends = Blends(*(np.swapaxes(table, 0, 1) for table in (weights, coefficients)))
    rain = Distribution.from_steps(usual + blends[:1].shifts(estimates, normal)[0], whole_mm)
    normal_mm = Distribution.from_steps(usual.astype(np.float64), whole_mm).mean()
    return Blending(blends, _totals(total_terms(rain.mean(), normal_mm), validation, whole_mm))


def _totals(inputs: Floats, validation: Examples, whole_mm: bool) -> Floats:
    usual = usual_steps(validation.normals, validation.origin, validation.place)
    totals, coefficients = over_spans(validation.rain_mm), []
    for span in range(len(SPANS)):
        cases = Cases(totals[:, span], usual[:, span], validation.origin, whole_mm)
        count = cases.best_terms(inputs[:, span], (2, len(TERMS)), likely=True)
        coefficients.append(cases.coefficients(inputs[:, span], count))
    return np.array(coefficients)
