"""The inputs of Tamim et al., and the service's own beside them."""

from collections.abc import Mapping, Sequence
from datetime import date

import numpy as np

from app.science.features import features
from app.science.months import YEAR_MONTHS
from app.science.network import Network
from app.science.raindays import DAY, YEAR_DAYS, Issue
from training.climatology import estimate_normals
from training.dataset import batches
from training.studies.reading.daily import Daily
from training.studies.tasks import Frame, Inputs, by_time, lagged, waves

LAGS = (1, 3, 7)
WINDOW_DAYS = 7


def feature_sets(known: Mapping[str, Frame], *, with_year: bool) -> dict[str, Inputs]:
    """`known` holds, on each day's row, the latest values that the protocol allows."""
    frame = next(iter(known.values()))
    days = frame.index
    base = {"station": np.arange(frame.shape[1]), **known}
    base |= {"year": by_time(days.year)} if with_year else {}
    windows = {name: each.rolling(WINDOW_DAYS, min_periods=1) for name, each in known.items()}
    history = {
        **lagged(known, *LAGS),
        **{f"{name}_week_mean": window.mean() for name, window in windows.items()},
        **{f"{name}_week_sd": window.std() for name, window in windows.items()},
    }
    plain = {"month": by_time(days.month), "day": by_time(days.day)}
    calendar = {"day_of_week": by_time(days.day_of_week), "day_of_year": by_time(days.day_of_year)}
    cycles = {
        **waves("month", days.month, YEAR_MONTHS),
        **waves("day", days.day_of_year, YEAR_DAYS),
    }
    return {
        "raw inputs": base | plain,
        "feature set 1": base | plain | calendar | history,
        "feature set 2": base | cycles | history,
    }


def served_features(
    daily: Daily, names: Sequence[str], issue: Issue, lead: int, normals_until: date
) -> Inputs:
    """On each day's row, the service's features from so many days before."""
    stations, record = daily
    normals = estimate_normals(record.between(record.first, normals_until), stations)
    network = Network(stations, normals, np.ones(len(stations), bool))
    origins = batches(record.first - lead * DAY, record.last - lead * DAY, len(stations))
    table = np.concatenate(
        [features(names, network, record, days, network.everyone, issue) for days in origins]
    )
    return dict(zip(names, np.moveaxis(table, -1, 0), strict=True))
