"""Finishing due jobs before an answer, so that whoever has just written reads what came of it."""

import threading
import time

from app.forecasts.cache import ForecastCache
from app.jobs.worker import STATIONS_AT_ONCE, run_batch, spread_reports
from app.platform import job_queue, state
from app.platform.job_queue import NEVER_S, Backlog, Kind, Priority, Selection
from app.platform.ticker import Ticker

# No request waits for more jobs than this. They are left to the workers.
MOST_JOBS = 2 * STATIONS_AT_ONCE

# Jobs have stalled if some have been due for so long, and none has been finished.
STALL_S = 30

_WAIT_S = job_queue.LEASE_S + 2  # for jobs that another worker has taken
_BACKLOG_CHECK_S = 1
_OWN_WRITES_S = 3  # by then, the workers have seen to a write


class JobMonitor:
    """Finishes due jobs for a request, and notices when no worker is running them."""

    def __init__(self, forecast_cache: ForecastCache) -> None:
        self.forecast_cache, self.runtime = forecast_cache, forecast_cache.runtime
        self._behind_until_s = 0.0
        self.ticker = Ticker("check the jobs", self._check_backlogs)
        self._catching_up = threading.Lock()
        self._backlogs: dict[Kind, tuple[Backlog, float]] = {}  # with when each last moved
        self._checked_s = 0.0

    @property
    def behind(self) -> bool:
        """Say whether this process has just written, and has not caught up since."""
        return time.monotonic() < self._behind_until_s

    @property
    def keeps_up(self) -> bool:
        """Say whether the stored alerts can be trusted. An old list would read as fair weather."""
        waits = self.waited_s(Kind.REPORT), self.waited_s(Kind.ALERTS), self.waited_s(Kind.AREAS)
        return not self.forecast_cache.cut_off and max(waits) < STALL_S

    def waited_s(self, kind: Kind) -> float:
        """Return how long jobs of this kind have been due, with none finished."""
        backlog, moved_s = self._backlogs.get(kind, (Backlog(0, 0), 0))
        return time.monotonic() - moved_s if backlog.due else 0

    def note_write(self) -> None:
        self._behind_until_s = time.monotonic() + _OWN_WRITES_S

    def catch_up(self) -> None:
        """Finish the alerts that this process's own writes call for."""
        with self._catching_up:
            if self.behind:
                self._behind_until_s = 0
                spread_reports(self.runtime)
                if not self._finish(Kind.ALERTS, Priority.ALERTED):
                    self._finish(Kind.ALERTS, Priority.OBSERVED)
                self._finish(Kind.AREAS)
                self.forecast_cache.refresh()

    def finish_due_jobs(self) -> None:
        """Finish every due job."""
        spread_reports(self.runtime)
        self._finish(Kind.FORECAST)
        self._finish(Kind.ALERTS)
        self._finish(Kind.AREAS)
        self.forecast_cache.refresh()

    def _finish(self, kind: Kind, latest_s: float = NEVER_S) -> bool:
        """Run or wait for the jobs that are due now, unless they are too many."""
        runtime, deadline_s = self.runtime, time.monotonic() + _WAIT_S
        with runtime.database.read() as connection:
            asked_by = state.tokens(connection).changes
            due = Selection(kind, runtime.clock().timestamp(), latest_s)
            ids = job_queue.due(connection, due)
        if len(ids) > MOST_JOBS:
            return False
        # One that is asked for again meanwhile is done once it has taken in what was due at first.
        while ids and time.monotonic() < deadline_s:
            if not run_batch(runtime, due):
                time.sleep(0.005)
            with runtime.database.read() as connection:
                ids = job_queue.unfinished(connection, due, ids, asked_by)
        return True

    def _check_backlogs(self) -> None:
        if (now_s := time.monotonic()) < self._checked_s + _BACKLOG_CHECK_S:
            return
        with self.runtime.database.read() as connection:
            latest = job_queue.backlogs(connection, self.runtime.clock().timestamp())
        for kind, backlog in latest.items():
            was, moved_s = self._backlogs.get(kind, (Backlog(0, 0), now_s))
            stuck = was.due and was.last_finished_s == backlog.last_finished_s
            self._backlogs[kind] = backlog, moved_s if stuck else now_s
        self._checked_s = now_s
