"""What is usual at each station on each day of the year."""

from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from app.science.borrowing import BORROW_KM, BorrowedTable, Lenders

__all__ = ["BORROW_KM", "Normals", "Table", "modelled_scale"]


class Table(Protocol):
    """A table of normals: an array, or a `BorrowedTable`."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Normals:
    """Climatology, as tables whose axes 0 and 1 are the day of the year and the station.

    `mean` and `spread` end in the variable, with rain as its square root. `steps` ends
    in the rung, and gives climatology through `Distribution.from_steps`. `totals` does the
    same by span, for the days after every fifth day of the year. `months` has a row for each month
    instead: a day's share of the month's `month_sums.FIGURES`, and then the trend in the first two.
    """

    mean: Table
    spread: Table
    steps: Table
    totals: Table  # spans and rungs share its last axis
    months: Table

    def blend(self, lenders: Lenders) -> Self:
        """Return normals for other stations. Borrowed ones are worked out when they are read."""
        tables = [
            each[:] for each in (self.mean, self.spread, self.steps, self.totals, self.months)
        ]
        if (lenders.own >= 0).all():
            return type(self)(*(table.take(lenders.own, axis=1) for table in tables))
        return type(self)(*(BorrowedTable(table, lenders) for table in tables))


def modelled_scale(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return [variable, ...] values with rain as its square root, which reduces its skew."""
    scaled = values.astype(np.float64)
    scaled[0] = np.sqrt(scaled[0])
    return scaled
