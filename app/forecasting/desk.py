"""What all forecasting work needs: the store, the bundle, the clock and the stations."""

from dataclasses import dataclass
from datetime import timedelta

from app.core.errors import ConflictError
from app.core.normals import BORROW_KM
from app.core.raindays import Clock, system_clock
from app.core.stations import Register, Station
from app.forecasting.recent import RecentDays
from app.inference.bundle import load_bundle
from app.inference.forecaster import Forecaster
from app.settings import Settings
from app.store import stations
from app.store.database import Connection, Database


@dataclass(frozen=True)
class View:
    """The stations at one version, and the forecaster for them."""

    version: str
    register: Register
    forecaster: Forecaster
    recent: RecentDays

    def covers(self, station: Station) -> bool:
        return station.id in self.forecaster.network.places

    def require_covered(self, station: Station) -> None:
        if not self.covers(station):
            raise ConflictError(f"{station.id} has no forecast: {why_uncovered(station)}")


def why_uncovered(station: Station) -> str:
    if not station.active:
        return "the station is inactive"
    return f"the model knows no station within {BORROW_KM:.0f} km; train one for this network"


class Desk:
    def __init__(
        self, settings: Settings, clock: Clock = system_clock, *, simulated: bool = False
    ) -> None:
        self.settings, self.clock, self.simulated = settings, clock, simulated
        self.stale_after = timedelta(hours=settings.stale_after_hours)
        self.bundle = load_bundle(settings.models.expanduser())
        self.database = Database.at(settings.database_address, settings.home)
        self._view: View | None = None

    def view(self, connection: Connection) -> View:
        view, version = self._view, stations.version(connection)
        if view is None or view.version != version:
            register = stations.load(connection)
            forecaster = Forecaster(self.bundle, register.stations)
            view = self._view = View(version, register, forecaster, RecentDays(forecaster))
        return view

    def current_view(self) -> View:
        with self.database.read() as connection:
            return self.view(connection)
