"""Live forecasts in memory, kept in step with the store and the clock."""

import math
import threading
import time
from collections.abc import Iterable

from app.core.stations import Register, Station
from app.forecasting.desk import Desk
from app.forecasting.issue import due, issue_due
from app.forecasting.ticker import Ticker
from app.store import forecasts
from app.store.forecasts import Issued

PATIENCE_S = 10.0


class Board:
    """`view` and `forecasts` are replaced whole, so readers need no lock."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.view = desk.current_view()
        self.forecasts: dict[str, Issued] = {}
        self.ticker = Ticker("refresh forecasts", self.refresh)
        self._updating = threading.Lock()
        self._read_at_s, self._due_since_s = time.monotonic(), math.inf

    @property
    def cut_off(self) -> bool:
        """The store fails, or has kept this worker waiting."""
        return not self.ticker.healthy or time.monotonic() - self._read_at_s > PATIENCE_S

    @property
    def lag_s(self) -> float:
        """How long a forecast has been due."""
        now_s = self.desk.clock().timestamp()
        expired = (now_s - each.status.valid_to_s for each in self.forecasts.values())
        return max(0, time.monotonic() - self._due_since_s, *expired)

    def current(self, station_id: str) -> Issued | None:
        """The station's forecast, unless the clock has overtaken it."""
        issued = self.forecasts.get(station_id)
        now_s = self.desk.clock().timestamp()
        return issued if issued and issued.status.holds_at(now_s) else None

    def is_current(self) -> bool:
        now_s, shown = self.desk.clock().timestamp(), self.forecasts
        ids = self.view.forecaster.network.ids
        return all(id_ in shown and shown[id_].status.holds_at(now_s) for id_ in ids)

    def register(self) -> Register:
        """For work that uses the store anyway: it knows a station changed a moment ago."""
        if self.desk.current_view() is not self.view:
            self.refresh()
        return self.view.register

    def awaited(self, station: Station) -> Issued | None:
        """The station's forecast, issued now if need be. None if it cannot have one."""
        if not self.current(station.id) and self.view.covers(station):
            self.refresh()
        return self.current(station.id)

    def show(self, issued: Iterable[Issued]) -> None:
        """Forecasts that this process has just committed, ahead of the next tick."""
        with self._updating:
            held = self.forecasts
            self.forecasts = held | {
                new.station_id: new
                for new in issued
                if (old := held.get(new.station_id)) is None
                or old.status.revision <= new.status.revision
            }

    def refresh(self) -> None:
        """Pick up what other processes wrote, and issue whatever is due."""
        bundle, overdue = self.view.forecaster.bundle, self._read()
        # If this worker was late to load a bundle, it has reissued with the old one since.
        if (changed := self.view.forecaster.bundle is not bundle) or overdue:
            issue_due(self.desk, self._read, everything=changed)
            self._due_since_s = math.inf
            self._read()

    def _read(self) -> bool:
        """Copy the store's forecasts, and say whether any is due."""
        # The lock is taken second, so that a slow connection holds up no POST.
        with self.desk.database.read() as connection, self._updating:
            view, statuses = self.desk.view(connection), forecasts.statuses(connection)
            shown = {id_: statuses[id_] for id_ in view.forecaster.network.ids if id_ in statuses}
            kept = {id_: f for id_, f in self.forecasts.items() if f.status == shown.get(id_)}
            if changed := [id_ for id_ in shown if id_ not in kept]:
                kept |= forecasts.load(connection, changed)
            if changed or len(kept) != len(self.forecasts) or view is not self.view:
                self.forecasts, self.view = kept, view
        overdue, self._read_at_s = due(view, statuses, self.desk.clock()), time.monotonic()
        self._due_since_s = min(self._due_since_s, self._read_at_s) if overdue else math.inf
        return bool(overdue)
