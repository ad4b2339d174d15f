"""An area's evidence for alert rules, from that of its gauges."""

from collections.abc import Sequence

import numpy as np

from app.alerts.evidence import LAST, Evidence
from app.areas.weights import Area
from app.models.exceedance import CURVES, NO_CURVES, ExceedanceCurves
from app.science.stations import Places


def area_evidence(
    areas: Sequence[Area], gauges: Evidence, rows: Sequence[Places], curves: ExceedanceCurves
) -> Evidence:
    """Return evidence whose rows are by moment, and then by area.

    `rows` has each area's [moment, reader] rows in `gauges`, and `curves` is [moment, area].
    """
    daily = np.where(gauges.spans == 1, gauges.rain_mm, np.nan)
    at_least = np.where(np.isnan(daily), gauges.so_far_mm, daily)
    by_area = []
    for area, its in zip(areas, rows, strict=True):
        # A day that too few gauges reported is missing, but what they did report has fallen.
        rain_mm = area.mean(daily[its].swapaxes(1, 2)).rain_mm
        least_mm = area.mean(at_least[its].swapaxes(1, 2)).least_mm
        normal_mm = area.weights @ gauges.normal_mm[its[:, : len(area.gauges)]]
        by_area.append((rain_mm, np.where(np.isnan(rain_mm), least_mm, np.nan), normal_mm))
    rain_mm, so_far_mm, normal_mm = (
        np.stack(each, axis=1).reshape(curves.size, -1) for each in zip(*by_area, strict=True)
    )
    curves, known = curves.flatten(), ~np.isnan(rain_mm)
    has_forecast = curves != np.frombuffer(NO_CURVES, CURVES)
    curves["may_lower"] = known[:, LAST] & has_forecast
    curves["may_raise"] |= curves["may_lower"]
    days = np.column_stack([gauges.day[its[:, 0]] for its in rows]).ravel()
    places = [*areas] * len(rows[0])
    return Evidence(
        places, days, rain_mm, np.ones(known.shape), so_far_mm, known, normal_mm, curves
    )
