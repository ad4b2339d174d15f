"""A table of borrowed normals, with the moves that added gauges' own records call for."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.science.borrowing import three_axes
from app.science.months import YEAR_MONTHS
from app.science.normals import Table


@dataclass(frozen=True)
class MovedTable:
    """A lazy [row, station, figure] table whose rows span the year."""

    borrowed: Table
    moves: NDArray[np.void]  # `own_normals.MOVES` by gauge; the first is none, and moves nothing
    gauge_of: NDArray[np.int64]  # by station
    field: str  # of `moves`, which applies to the table's first figures

    def __len__(self) -> int:
        return len(self.borrowed)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        rows, places, figures = three_axes(key)
        values, shape = np.array(self.borrowed[rows, places]), (len(self), len(self.gauge_of))
        row = np.broadcast_to(np.arange(len(self))[:, None], shape)[rows, places]
        gauge = np.broadcast_to(self.gauge_of, shape)[rows, places]
        own, moves = gauge > 0, self.moves[self.field]
        month, share = np.divmod((row[own] + 0.5) * YEAR_MONTHS / len(self) - 0.5, 1)
        before, after = (moves[gauge[own], (month.astype(int) + n) % YEAR_MONTHS] for n in (0, 1))
        move, moved = before + share[:, None] * (after - before), values[own]
        if self.field == "factors":
            moved[:, : move.shape[1]] *= np.exp(move)
        else:
            moved[:, : move.shape[1]] += move
        values[own] = moved
        return values[..., figures]
