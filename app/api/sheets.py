"""A station's document as JSON, or as CSV with a row for each item of its list."""

import csv
import io
from collections.abc import Iterator
from enum import StrEnum
from functools import reduce
from typing import Annotated, Any, get_args

import orjson
from fastapi import Query, Response
from pydantic import BaseModel

from app.forecasts.formats import CSV, JSON, spelled

ALSO_CSV: dict[str, Any] = {"content": {"text/csv": {"schema": {"type": "string"}}}}


class Sheet(StrEnum):
    JSON = "json"
    CSV = "csv"


AskedSheet = Annotated[Sheet, Query(alias="format")]


def answer(document: BaseModel, form: Sheet) -> Response:
    body = document.model_dump_json().encode()
    if form is Sheet.CSV:
        return Response(as_csv(type(document), body), media_type=CSV)
    return Response(body, media_type=JSON)


def as_csv(schema: type[BaseModel], body: bytes) -> bytes:
    """Convert a JSON document to CSV, with a row for each item of the list in its last field.

    Nested names are joined by `_`, and null is empty.
    """
    *shared, (listed,) = _paths(schema)
    columns = list(_paths(get_args(schema.model_fields[listed].annotation)[0]))
    document = orjson.loads(body)
    # The only text from users is the id and the version, which cannot start as a formula does.
    writer = csv.writer(text := io.StringIO())
    writer.writerow("_".join(path) for path in (*shared, *columns))
    head = [_cell(document, path) for path in shared]
    writer.writerows([*head, *(_cell(item, path) for path in columns)] for item in document[listed])
    return text.getvalue().encode()


def _paths(schema: type[BaseModel]) -> Iterator[tuple[str, ...]]:
    for name, field in schema.model_fields.items():
        kind: Any = field.annotation
        kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
        nested = isinstance(kind, type) and issubclass(kind, BaseModel)
        for path in _paths(kind) if nested else [()]:
            yield (field.alias or name, *path)


def _cell(part: Any, path: tuple[str, ...]) -> object:
    return spelled(reduce(lambda within, name: within and within[name], path, part))
