"""Files in a request's body, alone or as a form's parts."""

import re
import shutil
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field, TypeAdapter
from starlette.formparsers import MultiPartException, MultiPartParser

from app.api.inputs import validate, within_limit
from app.api.long_requests import run_for
from app.api.parameters import given_parameters
from app.api.problems import MalformedError
from app.errors import BrishtiError, FieldError, InvalidError
from app.forecasts.cache import ForecastCache
from app.imports.importing import store_archive, stored_logs
from app.imports.readers.files import read_files
from app.imports.readers.options import OptionNeededError, ReadOptions
from app.imports.readers.sources import MAX_FILE_MB, MAX_FILES, Allowance, Named, size_as_text
from app.keys.access import Caller
from app.platform import scratch
from app.runtime import Runtime

# A process takes seconds to start, and this much text takes tenths of one to store.
_SMALL_BYTES = 100_000


class FileOptions(ReadOptions):
    dry_run: bool = False
    """Report, but store nothing. The other options are for files alone."""
    overwrite: bool = False
    """Replace corrections made by hand and better sources' values, and let a blank erase a zero."""
    name: Annotated[str, Field(min_length=1, max_length=200)] = "upload"
    """The file's, which its values keep as their source."""


_OPTIONS = TypeAdapter(FileOptions)


def documented_options(*names: str) -> list[dict[str, Any]]:
    """Return the OpenAPI entries of these options, or of all."""
    schema = FileOptions.model_json_schema()
    return [
        {"name": name, "in": "query", "schema": _without_references(field, schema["$defs"])}
        for name, field in schema["properties"].items()
        if name in names or not names
    ]


def _without_references(field: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if reference := field.get("anyOf", [{}])[0].get("$ref"):
        return {**definitions[reference.rpartition("/")[2]], "description": field["description"]}
    return field


def is_dry_run(request: Request) -> bool:
    """Say whether a JSON request asks for a dry run, and refuse any other option."""
    asked = dict(given_parameters(request))
    if others := [name for name in asked if name not in ("dry_run", "dry-run")]:
        raise FieldError.at(others[0], "is an option for files, and this body is JSON")
    return bool(asked) and file_options(asked).dry_run


@asynccontextmanager
async def received(
    request: Request, body: AsyncIterator[bytes], name: str | None = None
) -> AsyncIterator[tuple[list[Named], dict[str, str]]]:
    """Save a request's files to disk until the block ends, and yield them with any form fields."""
    stream = within_limit(request, body, MAX_FILE_MB * 10**6, f"{MAX_FILE_MB} MB")
    with scratch.folder() as folder:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            yield await _parts(request, stream, folder)
        else:
            name = name or file_options(dict(given_parameters(request))).name
            with (path := folder / "body").open("wb") as file:
                async for chunk in stream:
                    file.write(chunk)
            yield [Named(name, path)], {}


async def import_files(
    request: Request,
    forecast_cache: ForecastCache,
    caller: Caller,
    files: Sequence[Named],
    options: FileOptions,
) -> bytes:
    """Import uploaded files, and return the report as JSON."""
    if not files:
        raise FieldError.at("file", "the form holds no file, or was cut short")
    job = partial(_store, caller, files, options)
    if await run_in_threadpool(_are_small, files):
        report = await run_in_threadpool(job, forecast_cache.runtime)
    else:
        # A small workbook may swell, so it gets a process. But it waits behind no archive.
        packed_small = sum(file.path.stat().st_size for file in files) <= _SMALL_BYTES
        report = await run_for(request, "small files" if packed_small else "writes", job)
    if not options.dry_run:
        await run_in_threadpool(request.app.state.monitor.finish_due_jobs)
    return report


def option_named(error: BrishtiError) -> str | None:
    """Return the first field of `FileOptions` that an error names as a command-line option."""
    named = (word.replace("-", "_") for word in re.findall(r"--([a-z-]+)", str(error)))
    return next((name for name in named if name in FileOptions.model_fields), None)


def in_http_terms(error: InvalidError) -> str:
    """Return an error's message, with how a request spells the options that it names."""
    if isinstance(error, OptionNeededError) and error.options:
        return f"{error} (over HTTP, ?{urlencode(error.options, safe=',=')})"
    option = option_named(error)
    return f"{error} (over HTTP, that option is ?{option}=)" if option else str(error)


def _are_small(files: Sequence[Named]) -> bool:
    return sum(size_as_text(file, _SMALL_BYTES) for file in files) <= _SMALL_BYTES


def _store(caller: Caller, files: Sequence[Named], options: FileOptions, runtime: Runtime) -> bytes:
    register = runtime.current_view().register
    earlier = partial(stored_logs, runtime)
    archive = read_files(
        files,
        register,
        runtime.clock(),
        options,
        earlier_logs=earlier,
        allowance=Allowance(),
        overwrite=options.overwrite,
    )
    for id_ in archive.station_ids:
        caller.require_station(id_)
    report = store_archive(
        runtime, archive, f"key {caller.name}", overwrite=options.overwrite, dry_run=options.dry_run
    )
    return report.model_dump_json().encode()


def file_options(given: Mapping[str, str]) -> FileOptions:
    return validate(_OPTIONS, {name.replace("-", "_"): value for name, value in given.items()})


async def _parts(
    request: Request, stream: AsyncGenerator[bytes], folder: Path
) -> tuple[list[Named], dict[str, str]]:
    try:
        form = await MultiPartParser(request.headers, stream, max_files=MAX_FILES).parse()
    except (MultiPartException, ValueError) as error:
        raise MalformedError(f"the form cannot be read: {error}") from error
    files: list[Named] = []
    fields: dict[str, str] = {}
    try:
        for name, part in form.multi_items():
            if isinstance(part, str):
                fields[name] = part
            elif part.filename or part.size:  # a browser sends a part though no file was chosen
                files.append(Named(part.filename or "upload", folder / str(len(files))))
                with files[-1].path.open("wb") as file:
                    await run_in_threadpool(shutil.copyfileobj, part.file, file)
    finally:
        await form.close()
    return files, fields
