"""Changing the active bundle. Running workers follow within their next tick."""

from app.errors import BundleError, ConflictError, NotFoundError
from app.models import queries
from app.models.bundle import Bundle
from app.models.registry import SHIPPED
from app.observations import queries as observation_queries
from app.places import queries as station_queries
from app.places.register import add_bundle_stations
from app.platform import job_queue
from app.platform.database import Connection
from app.runtime import Runtime
from app.science.network import Network
from app.science.normals import BORROW_KM
from app.science.stations import Register


def activate(runtime: Runtime, version: str, *, force: bool) -> None:
    """Make an installed bundle the active one.

    `force` takes a sound bundle even though it does not match the store's stations.
    """
    _require_unpinned(runtime)
    bundle = runtime.bundles.load(version)
    with runtime.database.read() as connection:
        if not force and (cause := _mismatch(runtime, connection, bundle)):
            raise ConflictError(f"{version} does not match this store: {cause}. --force takes it")
    with runtime.database.write() as connection:
        if runtime.active_version(connection) != version:
            queries.push(connection, version, runtime.clock())
            add_bundle_stations(connection, bundle)
            job_queue.ask_everything(connection)


def roll_back(runtime: Runtime) -> str:
    """Return to the bundle that was active before this one, and give its version."""
    _require_unpinned(runtime)
    with runtime.database.write() as connection:
        if not queries.stack(connection):
            raise ConflictError(f"there is nothing to roll back to: {SHIPPED} was the first bundle")
        queries.pop(connection)
        version = runtime.active_version(connection)
        add_bundle_stations(connection, runtime.bundles.load(version))
        job_queue.ask_everything(connection)
    return version


def _require_unpinned(runtime: Runtime) -> None:
    if runtime.settings.models:
        raise ConflictError("BRISHTI_MODELS names the bundle; unset it to use installed ones")


def _mismatch(runtime: Runtime, connection: Connection, bundle: Bundle) -> str | None:
    register = station_queries.load(connection)
    for trained in bundle.manifest.stations:
        stored = register.get(trained.id)
        if stored and stored.calendar.reading_time != trained.calendar.reading_time:
            return (
                f"it was trained with {stored.id} read at {trained.calendar.reading_time}, "
                f"not {stored.calendar.reading_time}"
            )
    try:
        served = _covered(register, runtime.bundles.load(runtime.active_version(connection)))
    except (BundleError, NotFoundError):
        return None  # any sound bundle is better than a lost one
    if lost := observation_queries.reporting(
        connection, sorted(served - _covered(register, bundle))
    ):
        more = f" and {len(lost) - 1} more" * (len(lost) > 1)
        return f"it has no station within {BORROW_KM:.0f} km of {lost[0]}{more}"
    return None


def _covered(register: Register, bundle: Bundle) -> set[str]:
    return set(Network.covering(register.stations, bundle.manifest.stations, bundle.normals).ids)
