"""What all forecasting work needs: the store, the bundle, the clock and the stations."""

import logging
import math
import threading
import time
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from app.errors import BundleError, ConflictError, NotFoundError
from app.models import queries as activation_queries
from app.models.bundle import Bundle, load_bundle
from app.models.estimator import Estimator
from app.models.forecaster import Forecaster
from app.models.manifest import Manifest
from app.models.outlooks import lookback
from app.models.registry import SHIPPED, BundleRegistry
from app.observations.cache import RecordCache
from app.places import normals_queries
from app.places import queries as station_queries
from app.platform import state
from app.platform.database import Connection, Database
from app.platform.settings import Settings
from app.science.normals import BORROW_KM
from app.science.peers import Peers
from app.science.raindays import Clock, system_clock
from app.science.stations import Register, Station

# How soon a worker tries again to load an active bundle that it could not.
RETRY_S = 10.0

log = logging.getLogger("brishti")


@dataclass(frozen=True)
class View:
    """The stations and the bundle at one moment, and the forecaster for them."""

    stations_token: str
    restore_number: int
    register: Register
    forecaster: Forecaster
    record_cache: RecordCache

    @property
    def key(self) -> tuple[str, int]:
        return self.stations_token, self.restore_number

    @property
    def manifest(self) -> Manifest:
        return self.forecaster.bundle.manifest

    def covers(self, station: Station) -> bool:
        return station.id in self.forecaster.network.places

    @cached_property
    def uncovered(self) -> list[Station]:
        """The active stations that have no forecast."""
        return [s for s in self.register if s.active and not self.covers(s)]

    @cached_property
    def uncovered_peers(self) -> Peers:
        return Peers(self.uncovered)

    def require_covered(self, station: Station) -> None:
        if not self.covers(station):
            raise ConflictError(f"{station.id} has no forecast: {why_uncovered(station)}")

    def estimator_for(self, station: Station) -> Estimator:
        self.require_covered(station)
        return self.forecaster.estimator


def why_uncovered(station: Station) -> str:
    if not station.active:
        return "the station is inactive"
    return f"the model knows no station within {BORROW_KM:.0f} km; " + (
        "import five years of its record, or train a model for this network"
    )


class Runtime:
    def __init__(
        self, settings: Settings, clock: Clock = system_clock, *, simulated: bool = False
    ) -> None:
        self.settings, self.clock, self.simulated = settings, clock, simulated
        self.stale_after = timedelta(hours=settings.stale_after_hours)
        self.bundles = BundleRegistry(settings.home)
        self.database = Database.at(settings.database_address, settings.home)
        self._view: View | None = None
        self._loaded: tuple[str, Bundle] | None = None
        self._retry_at_s = math.inf
        self._changing = threading.RLock()

    def view(self, connection: Connection, tokens: state.Tokens | None = None) -> View:
        """Give `tokens` if they have just been read."""
        view, tokens = self._view, tokens or state.tokens(connection)
        key = tokens.stations, tokens.restore_number
        if view and view.key == key and time.monotonic() < self._retry_at_s:
            return view
        with self._changing:
            view, bundle = self._view, self.bundle(connection)
            if view is None or view.key != key or view.forecaster.bundle is not bundle:
                register = station_queries.load(connection)
                forecaster = Forecaster(bundle, register.stations, normals_queries.load(connection))
                ids, needed = forecaster.network.ids, lookback(forecaster.estimator)
                record_cache = RecordCache(ids, bundle.manifest.variables, needed, self.clock)
                if view and view.restore_number == tokens.restore_number:
                    record_cache.take_over(view.record_cache)
                view = self._view = View(*key, register, forecaster, record_cache)
        return view

    def current_view(self) -> View:
        with self.database.read() as connection:
            return self.view(connection)

    def active_version(self, connection: Connection) -> str:
        return (activation_queries.stack(connection) or [SHIPPED])[-1]

    def bundle(self, connection: Connection) -> Bundle:
        """Return the bundle to serve. The old one stays until its successor has loaded."""
        pinned = self.settings.models
        version = str(pinned) if pinned else self.active_version(connection)
        with self._changing:
            self._retry_at_s = math.inf
            if self._loaded and self._loaded[0] == version:
                return self._loaded[1]
            try:
                bundle = load_bundle(pinned.expanduser()) if pinned else self.bundles.load(version)
            except (BundleError, NotFoundError) as error:
                if not self._loaded:
                    advice = (
                        "" if pinned else ". Install it again, or run `brishti models rollback`"
                    )
                    raise BundleError(f"{error}{advice}") from error
                log.error("Still serving %s: %s", self._loaded[0], error)
                self._retry_at_s = time.monotonic() + RETRY_S
            else:
                self._loaded = version, bundle
            return self._loaded[1]
