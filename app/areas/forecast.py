"""An area's live forecast. It is worked out from its gauges' stored ones, and is not stored."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, get_args
from weakref import WeakKeyDictionary

import numpy as np
import orjson

from app.areas.mean_rain import MeanRain
from app.areas.weights import Area
from app.errors import UnavailableError
from app.forecasts.day_items import day_item, total_item
from app.forecasts.queries import Issued
from app.models.bundle import Bundle
from app.models.exceedance import CURVES, ExceedanceCurves, days_of
from app.models.fallback import Basis
from app.science.stations import Station
from app.science.summary import TOTAL_THRESHOLDS_MM, Summary
from app.science.totals import SPANS, over_spans


class AreaIssued(NamedTuple):
    body: bytes  # an `AreaForecast`
    curves: ExceedanceCurves


_latest: WeakKeyDictionary[Area, tuple[object, AreaIssued]] = WeakKeyDictionary()


def current_forecasts(
    gauges: Sequence[Station], forecasts: Mapping[str, Issued], now: datetime
) -> list[Issued] | None:
    """Return each gauge's forecast, or None unless all of them hold now."""
    found = (forecasts.get(gauge.id) for gauge in gauges)
    current = [each for each in found if each and each.status.holds_at(now.timestamp())]
    return current if len(current) == len(gauges) else None


def area_forecast(
    area: Area, forecasts: Mapping[str, Issued], bundle: Bundle, now: datetime
) -> AreaIssued:
    """Return the area's forecast, which is kept until one of its gauges' changes."""
    if not (issued := current_forecasts(area.gauges, forecasts, now)):
        raise UnavailableError(f"{area.id} has no forecast until its gauges' are issued")
    key = [(each.status.revision, each.status.digest) for each in issued]
    if (known := _latest.get(area)) is None or known[0] != key:
        curves = np.frombuffer(b"".join(each.curves for each in issued), CURVES)
        rain = MeanRain.of(area, days_of(curves, bundle.manifest.whole_mm), bundle)
        body = orjson.dumps(_fields(area, [orjson.loads(each.body) for each in issued], rain))
        known = _latest[area] = key, AreaIssued(body, rain.curves(area, curves))
    return known[1]


def _fields(area: Area, gauges: list[Any], rain: MeanRain) -> dict[str, Any]:
    def weighted(values: list[Any]) -> Any:
        return area.weights @ np.array(values, float)

    best = min(
        gauges, key=lambda each: (get_args(Basis).index(each["basis"]), each["origin_age_days"])
    )
    stale = bool(weighted([each["stale"] for each in gauges]) >= 0.5)
    reported = [each["basis"] == "observations" and not each["origin_age_days"] for each in gauges]
    normal = weighted([[day["rain_mm"]["normal"] for day in each["days"]] for each in gauges])
    skill = weighted([[day["skill"] for day in each["days"]] for each in gauges]).round(4)
    informed = not stale and best["basis"] != "climatology"
    daily, summed = Summary.of(rain.days), Summary.of(rain.totals, TOTAL_THRESHOLDS_MM)
    by_day = (
        rain.mean_mm.round(2),
        normal.round(2),
        daily.quantiles,
        daily.exceedance,
        daily.classes,
        skill,
    )
    ends = np.array(SPANS) - 1
    by_span = (
        *(over_spans(each).round(2) for each in (rain.mean_mm, normal)),
        *(summed.quantiles[ends], summed.exceedance[ends]),
    )
    return {
        "area": area.id,
        "issued_at": max((each["issued_at"] for each in gauges), key=datetime.fromisoformat),
        **{name: best[name] for name in ("model_version", "origin", "issue", "basis", "simulated")},
        "revision": sum(each["revision"] for each in gauges),
        "stale": stale,
        "share_reported": round(float(weighted(reported)), 4),
        "coverage": area.coverage.model_dump(),
        "days": [
            day_item(day, day["lead"], *figures, informed=informed)
            for day, *figures in zip(best["days"], *(c.tolist() for c in by_day), strict=True)
        ],
        "totals": [
            total_item(best["days"], *figures)
            for figures in zip(SPANS, *(c.tolist() for c in by_span), strict=True)
        ],
    }
