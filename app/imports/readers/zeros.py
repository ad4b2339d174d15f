"""Zeros that stand for gaps. Archives are often filled with them."""

import numpy as np

from app.imports.readers.cells import Parsed
from app.imports.readers.sheet import Sheet
from app.science.distribution import Floats
from app.science.dry_months import LEAST_ZEROS
from app.science.variables import RAIN

GRIDS = DAY_COLUMNS, MONTH_COLUMNS = "a column a day", "a column a month"
MONTH_OF_ZEROS = "a month of zeros in the rainy season is a gap, and was not stored"

# By a file's own word, a calendar month is rainy if it had this much in nine of ten years with any.
RAINY_MM = 50
LEAST_MONTHS = 5

# These are never zero where 99 values in 100 lie above `CLEAR_OF_ZERO`.
_NEVER_ZERO = ("temp_mean_c", "temp_min_c", "temp_max_c", "dew_point_c", "humidity_pct")
CLEAR_OF_ZERO = 5


def flag_months_of_zeros(sheet: Sheet) -> None:
    """Flag the months of zeros that the sheet's other years belie.

    In a grid of days and months, where every cell had to be filled, they are taken out too.
    """
    columns = [each.values for each in sheet.values if each.name == RAIN]
    if len(columns) != 1 or sheet.modelled:
        return
    rain_mm = columns[0]
    rows = np.flatnonzero(np.isfinite(rain_mm))
    codes = np.unique(np.array(sheet.ids), return_inverse=True)[1]
    months = sheet.rain_days[rows].astype("M8[M]").astype(np.int64)
    keys, first, which = np.unique(
        (codes[sheet.station[rows]] << 32) + months, return_index=True, return_inverse=True
    )
    station, season = codes[sheet.station[rows[first]]], months[first] % 12
    wet = rain_mm.copy()
    for name, marks, _ in sheet.values:
        wet[marks == 1] += 0.01 * (name in ("trace", "rained"))
    totals = np.bincount(which, wet[rows], len(keys))
    gaps = (totals == 0) & (np.bincount(which, minlength=len(keys)) >= LEAST_ZEROS)
    for code, month in set(zip(station[gaps].tolist(), season[gaps].tolist(), strict=True)):
        its, others = (station == code) & (season == month), (season == month) & (totals > 0)
        if not _is_rainy(totals[its & others], totals[others]):
            gaps &= ~its
    gone = rows[gaps[which]]
    if sheet.layout not in GRIDS:
        sheet.notes.add(
            sheet.lines[gone],
            RAIN,
            "other years suggest that this month of zeros is a gap",
            "flagged",
        )
        return
    rain_mm[gone] = np.nan
    sheet.notes.add(np.unique(sheet.lines[gone]), RAIN, MONTH_OF_ZEROS, "flagged")
    if sheet.blank is not None:
        sheet.blank[gone] = True


def _is_rainy(own_mm: Floats, everyones_mm: Floats) -> bool:
    """Judge a calendar month by its wet years. A station with few goes by all of the file's."""
    sample = own_mm if len(own_mm) >= LEAST_MONTHS else everyones_mm
    return len(sample) >= LEAST_MONTHS and bool(np.quantile(sample, 0.1) >= RAINY_MM)


def without_stray_zeros(parsed: Parsed) -> Parsed:
    name, values, cause = parsed
    others = values[np.isfinite(values) & (values != 0)]
    if name not in _NEVER_ZERO or not len(others) or np.quantile(others, 0.01) <= CLEAR_OF_ZERO:
        return parsed
    stray = "0 lies far below the file's other values, and so marks a missing one"
    return Parsed(name, np.where(values == 0, np.inf, values), lambda row: cause(row) or stray)
