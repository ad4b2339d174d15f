"""A month's dry and wet days."""

from itertools import pairwise

import numpy as np
import pandas as pd

from app.science.gauges import DRY_BELOW_MM
from app.science.months import by_month, lengths, month_range
from app.science.record import Record
from training.studies.tasks import Frame

EDGES_MM = (0, DRY_BELOW_MM, 10, 26, 51, np.inf)


def monthly_counts(record: Record) -> dict[str, Frame]:
    """Days in each class of rain. A month that lacks a day has no count."""
    months = month_range(record.first, record.last)
    rain, index = by_month(record, months)[0], pd.DatetimeIndex(months.astype("M8[D]"))
    whole = np.isfinite(rain).sum(axis=1) == lengths(months)[:, None]
    return {
        f"from_{low}_mm" if low else "dry": pd.DataFrame(
            ((rain >= low) & (rain < high)).sum(axis=1), index, list(record.station_ids)
        ).where(whole)
        for low, high in pairwise(EDGES_MM)
    }
