"""The areas of a store: those that were added, and the register's divisions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import orjson
from pydantic import ValidationError

from app.areas import queries
from app.areas.polygons import MAX_AREAS, outline_around, read_geojson
from app.areas.schemas import AreaItem, Definition, Point, Weighted
from app.areas.weights import Area, Finder
from app.errors import ConflictError, FieldError, InvalidError, NotFoundError
from app.models.forecaster import Forecaster
from app.platform import state
from app.platform.database import Connection
from app.runtime import Runtime, View
from app.science.borrowing import BORROW_KM
from app.science.stations import Register, name_key, slug


class Areas:
    """The areas at one moment. Each one's gauges are chosen when it is first asked for."""

    def __init__(self, stored: Sequence[Definition], view: View) -> None:
        every = {each.id: each for each in (*_divisions(view.register), *stored)}
        self.definitions = dict(sorted(every.items()))
        self._ids = {name_key(n): each.id for each in every.values() for n in (each.name, each.id)}
        self._register, self._finder = view.register, Finder(view.forecaster.network)
        self._areas: dict[str, Area | None] = {}

    def id_of(self, name: str) -> str | None:
        return name if name in self.definitions else self._ids.get(name_key(name))

    def definition(self, name: str) -> Definition:
        if id_ := self.id_of(name):
            return self.definitions[id_]
        raise NotFoundError(f"unknown area {name[:60]!r}")

    def get(self, id_: str) -> Area | None:
        """Return None for an unknown area, and for one with no gauge."""
        if id_ not in self._areas and id_ in self.definitions:
            self._areas[id_] = Area.of(self.definitions[id_], self._finder)
        return self._areas.get(id_)

    def find(self, name: str) -> Area:
        if area := self.get(id_ := self.definition(name).id):
            return area
        raise ConflictError(f"{id_} has no forecast: none of its gauges has one")

    def item(self, name: str) -> AreaItem:
        its = self.definition(name)
        coverage = area.coverage if (area := self.get(its.id)) else None
        return AreaItem(id=its.id, name=its.name, kind=its.kind, km2=its.km2, coverage=coverage)

    def outline(self, id_: str) -> list[list[Point]]:
        return _outline(self.definitions[id_], self._register)


_loaded: WeakKeyDictionary[Forecaster, tuple[str, Areas]] = WeakKeyDictionary()


def load_areas(connection: Connection, view: View) -> Areas:
    """Return the areas, which are kept until they or the stations change."""
    token, known = state.tokens(connection).areas, _loaded.get(view.forecaster)
    if known is None or known[0] != token:
        known = _loaded[view.forecaster] = token, Areas(queries.load(connection), view)
    return known[1]


def current_areas(runtime: Runtime) -> Areas:
    with runtime.database.read() as connection:
        return load_areas(connection, runtime.view(connection))


def stored_outline(connection: Connection, register: Register, area_id: str) -> list[list[Point]]:
    """Return one area's outline without loading the rest. It is empty if the area has gone."""
    found = queries.load(connection, area_id) or [
        d for d in _divisions(register) if d.id == area_id
    ]
    return _outline(found[0], register) if found else []


def add_areas(
    runtime: Runtime, body: bytes, name_field: str | None = None, rain_day_hour: int | None = None
) -> list[AreaItem]:
    """Add all of the areas in GeoJSON, or one of gauges with weights. Any fault adds none."""
    try:
        document = orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InvalidError(f"it is not JSON in UTF-8: {error}") from error
    if not isinstance(document, dict):
        raise InvalidError("give GeoJSON, or an object with a `name` and `gauges`")
    view = runtime.current_view()
    if "gauges" in document:
        new = [_weighted(document, view)]
    else:
        new = read_geojson(document, name_field, rain_day_hour)
        finder = Finder(view.forecaster.network)
        for each in new:
            _require_in_reach(each, finder)
    with runtime.database.write() as connection:
        taken = [*queries.ids(connection), *(each.id for each in _divisions(view.register))]
        if len(taken) + len(new) > MAX_AREAS:
            raise ConflictError(f"a store holds at most {MAX_AREAS:,} areas")
        keys = set(map(name_key, taken))
        for each in new:
            if name_key(each.id) in keys:
                raise ConflictError(f"{each.id!r} would name two areas; rename one, or delete it")
            keys.add(name_key(each.id))
        queries.add(connection, new)
    areas = current_areas(runtime)
    return [areas.item(each.id) for each in new]


def _weighted(document: dict[str, Any], view: View) -> Definition:
    try:
        given = Weighted.model_validate(document)
    except ValidationError as error:
        raise FieldError.of(error) from error
    gauges: dict[str, float] = {}
    for name, weight in given.gauges.items():
        if not (station := view.register.get(name)) or station.id in gauges:
            raise FieldError.at("gauges", f"{name[:60]!r} is unknown, or is given twice")
        view.require_covered(station)
        gauges[station.id] = weight
    if len({view.register.find(id_).calendar for id_ in gauges}) > 1:
        raise FieldError.at("gauges", "they are read at different times, so their days differ")
    if not (id_ := given.id or slug(given.name)[:64]):
        raise FieldError.at("id", "the name has no Latin letters, so give one")
    return Definition(id=id_, name=given.name, kind="gauges", gauges=gauges)


def _require_in_reach(definition: Definition, finder: Finder) -> None:
    points, hour = np.array(definition.points), definition.rain_day_hour
    if not finder.calendar_at(points, hour):
        swapped = finder.calendar_at(points[:, ::-1], hour)
        raise InvalidError(
            f"{definition.name!r}: no gauge with a forecast is within {BORROW_KM:.0f} km"
            + (f" and read at hour {hour}" if hour is not None else "")
            + (". Its coordinates look swapped; longitude comes first" if swapped else "")
        )


def _divisions(register: Register) -> Iterator[Definition]:
    by_id, names = defaultdict[str, dict[str, float]](dict), dict[str, str]()
    for station in register:
        if station.active and station.division and (stem := slug(station.division)[:50]):
            by_id[f"{stem}-division"][station.id] = 1
            names.setdefault(f"{stem}-division", f"{station.division[:110]} division")
    for id_, gauges in by_id.items():
        yield Definition(id=id_, name=names[id_], kind="division", gauges=gauges)


def _outline(definition: Definition, register: Register) -> list[list[Point]]:
    return definition.outline or outline_around([*map(register.find, definition.gauges)])
