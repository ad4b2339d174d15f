"""The distribution of an area's mean rain, from its gauges' traces."""

from typing import Any, NamedTuple, Self

import numpy as np

from app.areas.weights import Area
from app.models.bundle import Bundle
from app.models.exceedance import CURVES, ExceedanceCurves
from app.science.distribution import TOTALS_LADDER_MM, Distribution, Floats
from app.science.floor import NO_RAIN

# Chances are counted among so many traces.
COUNTED_TRACES = 200

# Each rung that no trace reaches is this much less likely than the one below.
_TAIL_STEP = 0.2
_FLAGS = ("nowcast", "may_raise", "guided", "wet_day", "wet_total")


class MeanRain(NamedTuple):
    """An area's forecast, as [..., lead]. A total runs from the first lead to its own."""

    mean_mm: Floats
    days: Distribution
    totals: Distribution

    @classmethod
    def of(cls, area: Area, rain: Distribution, bundle: Bundle) -> Self:
        """`rain` is [..., gauge, lead]."""
        traces = area_traces(area, rain, bundle, COUNTED_TRACES)
        days, totals = _counted(traces), _counted(traces.cumsum(axis=-2))
        # The mean cannot reach an amount unless some gauge does.
        any_gauge = rain.exceedance(TOTALS_LADDER_MM).sum(axis=-3)
        days = np.minimum(days, np.log(np.maximum(any_gauge, 1e-40)))
        mean_mm = np.einsum("...gl,g->...l", rain.mean(), area.weights)
        return cls(
            mean_mm, *(Distribution(each - 1e-8 * TOTALS_LADDER_MM) for each in (days, totals))
        )

    def curves(self, area: Area, of_gauges: ExceedanceCurves) -> ExceedanceCurves:
        """Return the curves for alert rules. A flag holds if it does at half of the weight."""
        found: Any = np.zeros(of_gauges.shape[:-1], CURVES)
        leads = self.mean_mm.shape[-1]
        found["day"] = found["total"] = found["rest"] = NO_RAIN
        found["day"][..., :leads, :] = self.days.log_reach
        found["total"][..., :leads, :] = self.totals.log_reach
        for name in _FLAGS:
            found[name] = np.tensordot(of_gauges[name], area.weights, (found.ndim, 0)) >= 0.5 - 1e-9
        return np.asarray(found)


def area_traces(area: Area, rain: Distribution, bundle: Bundle, count: int) -> Floats:
    """Turn the gauges' [..., gauge, lead] distributions into the area's [..., lead, trace]."""
    traces = bundle.shuffle(count).traces(rain, area.gauges)
    return np.asarray(np.einsum("...glt,g->...lt", traces, area.weights))


def _counted(traces: Floats) -> Floats:
    """Return the log of the share of [..., trace] amounts that reach each rung."""
    cells, rungs = traces[..., 0].size, len(TOTALS_LADDER_MM) + 1
    reached = TOTALS_LADDER_MM.searchsorted(traces.reshape(cells, -1) + 1e-6, "right")
    bins = np.bincount(
        (reached + rungs * np.arange(cells)[:, None]).ravel(), minlength=cells * rungs
    )
    counts = bins.reshape(*traces.shape[:-1], rungs)[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    beyond = _TAIL_STEP ** np.cumsum(counts == 0, axis=-1)
    return np.asarray(np.log(np.where(counts > 0, counts, beyond) / traces.shape[-1]))
