"""Work that a worker repeats in the background."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from app.errors import UnavailableError

# Reports that arrive within one tick cost their neighbours one reissue between them.
TICK_S = 0.1

# A step that is stuck on the store is left behind. Its work is kept for the next start.
STOP_WAIT_S = 2

log = logging.getLogger("brishti")


class Ticker:
    """Calls a step at every tick, and again at once while it says that more is waiting."""

    def __init__(self, job: str, step: Callable[[], object], tick_s: float = TICK_S) -> None:
        self.job, self.healthy, self._tick_s = job, True, tick_s
        self._step, self._woken = step, threading.Event()

    def wake(self) -> None:
        """Run the step now, without waiting for the next tick."""
        self._woken.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._tick, args=(stop,), name=self.job, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            self.wake()
            thread.join(STOP_WAIT_S)

    def _tick(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                if self._step():
                    self.wake()
            except Exception as error:  # the loop must outlive any fault, or its job would stop
                if self.healthy:
                    expected = isinstance(error, UnavailableError)
                    log.error("Cannot %s: %s", self.job, error, exc_info=not expected)
                self.healthy = False
            else:
                if not self.healthy:
                    log.warning("Able to %s again", self.job)
                self.healthy = True
            self._woken.wait(self._tick_s)
            self._woken.clear()
