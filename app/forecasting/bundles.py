"""Changing the active bundle. Running workers follow within their next tick."""

from app.core.errors import BundleError, ConflictError, NotFoundError
from app.core.network import Network
from app.core.normals import BORROW_KM
from app.core.stations import Register
from app.forecasting.desk import Desk
from app.forecasting.stations import add_bundle_stations
from app.inference.bundle import Bundle
from app.inference.shelf import SHIPPED
from app.store import activations, jobs, observations, stations
from app.store.database import Connection


def activate(desk: Desk, version: str, *, force: bool) -> None:
    """`force` takes a sound bundle even though it does not match the store's stations."""
    _require_unpinned(desk)
    bundle = desk.shelf.load(version)
    with desk.database.read() as connection:
        if not force and (cause := _mismatch(desk, connection, bundle)):
            raise ConflictError(f"{version} does not match this store: {cause}. --force takes it")
    with desk.database.write() as connection:
        if desk.active_version(connection) != version:
            activations.push(connection, version, desk.clock())
            add_bundle_stations(connection, bundle)
            jobs.ask_everything(connection)


def roll_back(desk: Desk) -> str:
    """Return to the bundle that was active before this one, and give its version."""
    _require_unpinned(desk)
    with desk.database.write() as connection:
        if not activations.stack(connection):
            raise ConflictError(f"there is nothing to roll back to: {SHIPPED} was the first bundle")
        activations.pop(connection)
        version = desk.active_version(connection)
        add_bundle_stations(connection, desk.shelf.load(version))
        jobs.ask_everything(connection)
    return version


def _require_unpinned(desk: Desk) -> None:
    if desk.settings.models:
        raise ConflictError("BRISHTI_MODELS names the bundle; unset it to use installed ones")


def _mismatch(desk: Desk, connection: Connection, bundle: Bundle) -> str | None:
    register = stations.load(connection)
    for trained in bundle.manifest.stations:
        stored = register.get(trained.id)
        if stored and stored.rain_day_hour != trained.rain_day_hour:
            return (
                f"it was trained with {stored.id} read at {trained.rain_day_hour:02}:00, "
                f"not {stored.rain_day_hour:02}:00"
            )
    try:
        served = _covered(register, desk.shelf.load(desk.active_version(connection)))
    except (BundleError, NotFoundError):
        return None  # any sound bundle is better than a lost one
    if lost := observations.reporting(connection, sorted(served - _covered(register, bundle))):
        more = f" and {len(lost) - 1} more" * (len(lost) > 1)
        return f"it has no station within {BORROW_KM:.0f} km of {lost[0]}{more}"
    return None


def _covered(register: Register, bundle: Bundle) -> set[str]:
    return set(Network.covering(register.stations, bundle.manifest.stations, bundle.normals).ids)
