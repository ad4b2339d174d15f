"""What a live forecast shows besides the model's figures: rain so far, and reviewers' decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Self

import numpy as np
import orjson

from app.core.floor import SoFar
from app.core.raindays import DAY
from app.core.stations import Station
from app.core.variables import SO_FAR
from app.store import observations, reviews, verdicts
from app.store.database import Connection

_Day = tuple[str, date]


@dataclass(frozen=True)
class Remarks:
    values: Mapping[tuple[str, date, str], float] = field(default_factory=dict)
    decisions: Mapping[_Day, Any] = field(default_factory=dict)

    @classmethod
    def load(cls, connection: Connection, ids: Sequence[str], now: datetime) -> Self:
        first, last = now.date() - DAY, now.date() + 2 * DAY  # holds any zone's day under way
        given = observations.load_named(connection, ids, (SO_FAR, "as_of"), first, last)
        rows = set(given.rows())
        if rows:
            rows -= set(verdicts.standing(connection, first, last).rejected.rows())
        return cls(
            {(id_, day, name): value for id_, day, name, value in rows if value is not None},
            {
                (review.station_id, review.day): orjson.loads(review.body)["decisions"][-1]
                for review in reviews.decided(connection, ids, first)
            },
        )

    def on(self, station_id: str, day: date) -> dict[str, Any]:
        """As the fields of a forecast's day."""
        so_far_mm = self.values.get((station_id, day, SO_FAR))
        return {SO_FAR: so_far_mm, "review": self.decisions.get((station_id, day))}

    def so_far(self, stations: Sequence[Station], day: date) -> SoFar | None:
        """In the rain day that ends on `day`, at stations of one calendar."""
        rain_mm = np.array([self.values.get((s.id, day, SO_FAR), 0.0) for s in stations])
        if not rain_mm.any():
            return None
        start, end = (stations[0].calendar.rain_day_end(d).timestamp() for d in (day - DAY, day))
        read = np.array([self.values.get((s.id, day, "as_of"), end) for s in stations])
        return SoFar(rain_mm, ((end - read) / (end - start)).clip(0, 1))
