"""Months of zeros in the rainy season, which stand for a gauge that was not read."""

import numpy as np

from app.science.month_sums import WET
from app.science.network import Network, Places
from app.science.reader import RecordReader
from app.science.screening import Mask

LEAST_ZEROS = 25

# A month is rainy if this share of its days is usually wet. docs/quality.md says why.
RAINY_WET_SHARE = 1 / 3


def false_zeros(reader: RecordReader, network: Network, places: Places) -> Mask:
    """Say, as [day, station], which zeros leave a rainy month without any rain."""
    record = reader.amounts(rejected=True)
    months, first, which = np.unique(record.days.astype("M8[M]"), True, True)
    zeros = record.rain == 0
    rained = np.add.reduceat((record.rain > 0) | reader.trace | reader.rained, first) > 0
    suspect = (np.add.reduceat(zeros, first, dtype=np.int64) >= LEAST_ZEROS) & ~rained
    month, column = np.nonzero(suspect)
    usual = network.normals.months[months[month].astype(np.int64) % 12, places[column], WET]
    suspect[month, column] = usual >= RAINY_WET_SHARE
    return np.asarray(suspect[which] & zeros)
