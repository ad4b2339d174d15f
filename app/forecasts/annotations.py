"""What a forecast takes besides the record: guidance, rain so far and reviewers' decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Self

import numpy as np
import orjson

from app.guidance import storing as guidance_store
from app.models.guided import Guidance
from app.observations.reading import as_floor, read_rain
from app.platform.database import Connection
from app.platform.state import Tokens
from app.reviews import queries as review_queries
from app.science.floor import SoFar
from app.science.raindays import DAY
from app.science.reader import RainSoFar
from app.science.routing import decision_stands
from app.science.stations import Station
from app.science.variables import SO_FAR

_Day = tuple[str, date]
_NO_REPORT = np.nan, np.nan


@dataclass(frozen=True)
class Annotations:
    rain_so_far: Mapping[_Day, tuple[float, float]] = field(default_factory=dict)  # mm, and time
    decisions: Mapping[_Day, Any] = field(default_factory=dict)
    guidance: Guidance | None = None

    @classmethod
    def load(
        cls, connection: Connection, tokens: Tokens, ids: Sequence[str], now: datetime
    ) -> Self:
        first, last = now.date() - DAY, now.date() + 2 * DAY  # holds any zone's day under way
        _, (rain_mm, as_of_s) = read_rain(connection, ids, first, last)
        return cls(
            {
                (ids[column], first + row * DAY): (rain_mm[row, column], as_of_s[row, column])
                for row, column in np.argwhere(~np.isnan(rain_mm)).tolist()
            },
            {
                (review.station_id, review.day): orjson.loads(review.body)["decisions"][-1]
                for review in review_queries.decided(connection, ids, first)
            },
            guidance_store.load(connection, tokens, ids, first - DAY, last - DAY),
        )

    def add_to(self, station_id: str, days: Sequence[dict[str, Any]]) -> None:
        """Give a forecast's days their rain so far, and each decision that still stands."""
        for day in days if self.rain_so_far or self.decisions else ():
            if so_far := self.rain_so_far.get((station_id, day["date"])):
                day[SO_FAR] = float(so_far[0])
            if said := self.decisions.get((station_id, day["date"])):
                then = said["model"]["day"]["intensity"]
                if decision_stands(said["decision"], said["class"], then, day["intensity"]):
                    day["review"] = {
                        name: said[name] for name in ("decision", "class", "decided_at")
                    }

    def so_far(self, stations: Sequence[Station], origin: date) -> SoFar | None:
        """Return the floor under the rain day after `origin`."""
        reports = [self.rain_so_far.get((s.id, origin + DAY), _NO_REPORT) for s in stations]
        reported = RainSoFar(*np.array(reports).T[:, None])
        return as_floor(reported, [s.calendar for s in stations], np.array([origin], "M8[D]"))
