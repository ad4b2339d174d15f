"""Reading areas from GeoJSON, and their outlines."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from pydantic import ValidationError
from shapely.errors import ShapelyError
from shapely.geometry import shape

from app.areas.schemas import Definition, Point
from app.errors import FieldError, InvalidError, TooLargeError
from app.science.stations import DEGREE_KM, Station, name_key, slug

MAX_AREAS = 2_000
MAX_KM2 = 2_000_000  # the Ganges, Brahmaputra and Meghna drain 1.7 million

# A gauge speaks for a point, but maps and CAP's aggregators need a polygon.
AROUND_GAUGE_KM = 25.0

_SAMPLE_POINTS = 150
_MOST_GRID_POINTS = 100_000
_OUTLINE_POINTS = 100
_MENDED_SHARE = 0.01  # of its area, that mending a ring which touches itself may change


def read_geojson(
    document: dict[str, Any], name_field: str | None, rain_day_hour: int | None
) -> list[Definition]:
    """Return an area for each feature of a FeatureCollection, or for one Feature or polygon."""
    features = document.get("features", [document])
    if not isinstance(features, list) or not features or {*map(type, features)} != {dict}:
        raise FieldError.at("features", "should be a list of GeoJSON features")
    if len(features) > MAX_AREAS:
        raise TooLargeError(f"a store holds at most {MAX_AREAS:,} areas")
    areas = []
    for feature, name in zip(features, _names(document, features, name_field), strict=True):
        try:
            polygon = _polygon(feature.get("geometry", feature))
            # A feature's own id is most often a row number, so it is only the second choice.
            if not (id_ := slug(name)[:64] or feature.get("id")):
                raise InvalidError("its name has no Latin letters; give the feature an `id`")
            fields = {"id": str(id_), "name": name, "kind": "polygon", "km2": _km2(polygon)}
            drawn = {"points": _sample(polygon), "outline": _rings(polygon)}
            areas.append(
                Definition.model_validate(fields | drawn | {"rain_day_hour": rain_day_hour})
            )
        except ValidationError as error:
            raise InvalidError(f"{name[:60]!r}: {FieldError.of(error)}") from error
        except InvalidError as error:
            raise InvalidError(f"{name[:60]!r}: {error}") from error
    return areas


def outline_around(gauges: Sequence[Station]) -> list[list[Point]]:
    if not gauges:
        return []
    hull = shapely.MultiPoint([(each.longitude, each.latitude) for each in gauges]).convex_hull
    return _rings(hull.buffer(AROUND_GAUGE_KM / DEGREE_KM, quad_segs=3))


def _names(document: dict[str, Any], features: list[Any], name_field: str | None) -> list[str]:
    """Take the field that was asked for, or `name`, or else the only text that tells them apart."""
    properties = [p if isinstance(p := f.get("properties"), dict) else {} for f in features]
    columns = {field: [each.get(field) for each in properties] for field in properties[0]}
    texts = {f: its for f, its in columns.items() if all(isinstance(n, str) and n for n in its)}
    chosen = [field for field in texts if name_key(field) == name_key(name_field or "name")]
    own_name = features[0].get("name") or document.get("name")
    if not chosen and not name_field:
        if len(features) == 1 and isinstance(own_name, str):
            return [own_name]
        chosen = [field for field, its in texts.items() if len({*its}) == len(its)]
    if len(chosen) != 1:
        found = ", ".join(field[:30] for field in [*texts][:10]) or "none"
        raise FieldError.at(
            "name_field", f"say which property names each area. Those that hold text are: {found}"
        )
    return [*map(str, texts[chosen[0]])]


def _polygon(geometry: Any) -> shapely.Geometry:
    if not isinstance(geometry, dict) or geometry.get("type") not in ("Polygon", "MultiPolygon"):
        raise InvalidError("its geometry is no Polygon or MultiPolygon")
    try:
        polygon = shapely.force_2d(shape(geometry))
    except (ShapelyError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise InvalidError(f"its coordinates are no polygon: {error!s:.100}") from error
    if polygon.is_empty:
        raise InvalidError("its polygon is empty")
    west, south, east, north = polygon.bounds
    if max(map(abs, polygon.bounds)) > 180:
        raise InvalidError("its coordinates look projected; save it in WGS 84 degrees (EPSG:4326)")
    if max(-south, north) > 90:
        raise InvalidError("a latitude passes 90, so they look swapped; longitude comes first")
    if east - west > 180 or _km2(polygon) > MAX_KM2:
        raise InvalidError(f"it is larger than {MAX_KM2:,} km², or spans half of the globe")
    if not polygon.is_valid:
        mended = shapely.make_valid(polygon, method="structure", keep_collapsed=False)
        if not abs(mended.area - polygon.area) < _MENDED_SHARE * polygon.area:
            raise InvalidError(f"its polygon is broken: {shapely.is_valid_reason(polygon)}")
        return mended
    return polygon


def _km2(polygon: shapely.Geometry) -> float:
    _, south, _, north = shapely.bounds(polygon)
    across = np.cos(np.radians(south + north) / 2)
    return round(float(shapely.area(polygon) * DEGREE_KM**2 * across), 1)


def _sample(polygon: shapely.Geometry) -> list[Point]:
    west, south, east, north = shapely.bounds(polygon)
    box = max(east - west, north - south) ** 2
    step = np.sqrt(max(shapely.area(polygon) / _SAMPLE_POINTS, box / _MOST_GRID_POINTS))
    x, y = np.meshgrid(
        np.arange(west, east, step) + step / 2, np.arange(south, north, step) + step / 2
    )
    shapely.prepare(polygon)
    inside = np.stack([x, y], axis=-1)[shapely.contains_xy(polygon, x, y)]
    return _points(
        inside if len(inside) else shapely.get_coordinates(shapely.point_on_surface(polygon))
    )


def _rings(polygon: shapely.Geometry) -> list[list[Point]]:
    """Return the outer rings of the larger parts, simplified to fit a message and a map."""
    parts = shapely.get_parts(polygon)
    parts = parts[np.argsort(-shapely.area(parts))[: _OUTLINE_POINTS // 10]]
    rings, tolerance = shapely.get_exterior_ring(parts), np.sqrt(shapely.area(polygon)) / 500
    while shapely.get_num_coordinates(rings).sum() > _OUTLINE_POINTS:
        rings = shapely.simplify(rings, tolerance := 1.3 * tolerance)
    return [_points(shapely.get_coordinates(ring)) for ring in rings]


def _points(coordinates: Any) -> list[Point]:
    return [(x, y) for x, y in coordinates.round(4).tolist()]
