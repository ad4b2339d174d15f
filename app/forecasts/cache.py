"""Live forecasts in memory, kept in step with the store."""

import math
import threading
import time
from collections.abc import Iterable

from app.forecasts import queries
from app.forecasts.issue import issue
from app.forecasts.queries import Issued
from app.platform import state
from app.platform.job_queue import CLOCK_SKEW_S
from app.platform.ticker import Ticker
from app.runtime import Runtime
from app.science.stations import Register, Station

PATIENCE_S = 5.0

_FORECASTS_AT_ONCE = 200


class ForecastCache:
    """The live forecasts. `view` and `forecasts` are replaced whole, so readers need no lock."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime, self.view = runtime, runtime.current_view()
        self.forecasts: dict[str, Issued] = {}
        self.generation = 0  # rises whenever any answer to a poll may have changed
        self.ticker = Ticker("refresh forecasts", self.refresh)
        self._updating, self._showing = threading.Lock(), threading.Lock()
        self._seen_change, self._read_at_s = -1, time.monotonic()
        self._span: tuple[object, float, float] = None, 0, 0

    @property
    def cut_off(self) -> bool:
        """Say whether the store fails, or has kept this process waiting."""
        return not self.ticker.healthy or time.monotonic() - self._read_at_s > PATIENCE_S

    def current(self, station_id: str) -> Issued | None:
        """Return the station's forecast, unless the clock has overtaken it."""
        issued = self.forecasts.get(station_id)
        now_s = self.runtime.clock().timestamp()
        return issued if issued and issued.status.holds_at(now_s) else None

    def is_current(self) -> bool:
        """Say whether every station that can have a forecast has a current one."""
        shown, (of, start_s, end_s) = self.forecasts, self._span
        if of is not shown:
            whole = len(shown) == len(self.view.forecaster.network.ids)
            start_s = max((f.status.valid_from_s for f in shown.values()), default=-math.inf)
            end_s = min((f.status.valid_to_s for f in shown.values()), default=math.inf)
            self._span = shown, start_s, (end_s := end_s if whole else -math.inf)
        return start_s - CLOCK_SKEW_S <= self.runtime.clock().timestamp() < end_s

    def register(self) -> Register:
        """Return the stations as the store has them now, so with one that was just changed."""
        if self.runtime.current_view() is not self.view:
            self.refresh()
        return self.view.register

    def awaited(self, station: Station) -> Issued | None:
        """Return the station's forecast, issued now if need be. None if it cannot have one."""
        if not self.current(station.id) and self.view.covers(station):
            self.reissue([station.id])
        return self.current(station.id)

    def reissue(self, ids: list[str]) -> None:
        self.show(issue(self.runtime, ids).values())

    def show(self, issued: Iterable[Issued]) -> None:
        """Take forecasts from the store, unless later ones are here already."""
        with self._showing:
            shown, covered = self.forecasts, self.view.forecaster.network.places
            later = {
                new.station_id: new
                for new in issued
                if new.station_id in covered
                and ((old := shown.get(new.station_id)) is None or _rank(old) < _rank(new))
            }
            if later:
                self.forecasts = shown | later
                self.generation += 1

    def refresh(self) -> None:
        """Pick up what other threads and processes have written."""
        with self.runtime.database.read() as connection, self._updating:
            tokens = state.tokens(connection)
            view, changed = self.runtime.view(connection, tokens), set[str]()
            if view is not self.view:
                with self._showing:
                    same_store = view.restore_number == self.view.restore_number
                    covered = view.forecaster.network.places if same_store else {}
                    self.forecasts = {i: f for i, f in self.forecasts.items() if i in covered}
                    self.view = view
                changed = view.forecaster.network.places.keys() - self.forecasts.keys()
                self.generation += 1
            if tokens.changes != self._seen_change:
                changed |= set(queries.published_after(connection, self._seen_change))
                self.generation += 1
            ids, self._read_at_s = list(changed), time.monotonic()
            for start in range(0, len(ids), _FORECASTS_AT_ONCE):
                self.show(
                    queries.load(connection, ids[start : start + _FORECASTS_AT_ONCE]).values()
                )
                self._read_at_s = time.monotonic()
            self._seen_change = tokens.changes


def _rank(issued: Issued) -> tuple[int, int]:
    return issued.status.revision, issued.status.published
