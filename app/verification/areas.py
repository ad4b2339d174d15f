"""Scoring an area's forecasts, which are worked out again from its gauges' archived ones."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import numpy as np

from app.areas.mean_rain import MeanRain
from app.areas.weights import Area
from app.forecasts import archive_queries
from app.forecasts.archive import curves_of
from app.models.fallback import LEADS
from app.models.forecaster import AHEAD
from app.observations.reading import read_record
from app.runtime import Runtime
from app.science.distribution import Distribution
from app.science.raindays import Issue
from app.science.scores import DECILES, crps, ratio
from app.science.variables import RAIN


def area_scores(runtime: Runtime, area: Area, first: date, last: date) -> Iterator[dict[str, Any]]:
    """Yield the scores by issue and lead, for the origins at which every gauge was archived."""
    ids = [gauge.id for gauge in area.gauges]
    with runtime.database.read() as connection:
        bundle = runtime.view(connection).forecaster.bundle
        entries = archive_queries.load(connection, ids, first, last)
        readers, end = [gauge.id for gauge in area.readers], last + timedelta(LEADS)
        record = read_record(connection, readers, [RAIN], first, end).observed()
    observed = area.mean(record.rain.astype(np.float64)).rain_mm
    issued = defaultdict[tuple[date, str], dict[str, Any]](dict)
    for entry in entries:
        if entry.curves:
            issued[entry.origin, entry.issue][entry.station_id] = entry
    sums = {issue: np.zeros((3, LEADS)) for issue in Issue}
    for (origin, issue), its in issued.items():
        if len(its) == len(ids):
            curves = curves_of([its[id_] for id_ in ids], bundle.manifest.whole_mm)
            both = Distribution(curves.log_reach[:, [0, 2]].swapaxes(0, 1), curves.whole_mm)
            rain_mm = observed[(origin - first).days + AHEAD]
            errors = crps(rain_mm, MeanRain.of(area, both, bundle).days.quantiles(DECILES))
            sums[Issue(issue)] += np.nan_to_num([1 + 0 * rain_mm, *errors])
    for issue, table in sums.items():
        for lead, (count, ours, usual) in enumerate(table.T.tolist(), 1):
            if count:
                yield {"issue": issue, "lead": lead, "forecasts": count} | {
                    "crps_mm": ratio(ours, count),
                    "climatology_crps_mm": ratio(usual, count),
                    "skill": ratio(usual - ours, usual),
                }
