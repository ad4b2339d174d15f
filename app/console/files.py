"""Uploading files, with their report shown first; undoing and exporting."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool

from app.api.ranges import DayRange
from app.console.visits import Form, Observer, Reader, Reviewer, Visit, redirect
from app.errors import FieldError, InvalidError, TooLargeError
from app.imports import importing, uploads
from app.imports import routes as imports_routes
from app.imports.readers.options import OptionNeededError, ReadOptions
from app.imports.readers.sources import MAX_FILE_MB, Named
from app.imports.schemas import ImportReport
from app.keys.access import Role
from app.science.variables import RAIN, WEATHER

router = APIRouter()

MOST_FINDINGS = 200
MOST_IMPORTS = 20

_OPTIONS = (*ReadOptions.model_fields, "overwrite")
_USUAL = ("station", "variable", "units", "date_order")  # the form folds the others away


@router.get("/console/files")
def get_form(visit: Reader) -> Response:
    return _page(visit, {})


@router.post("/console/files")
async def post_files(visit: Observer) -> Response:
    """Show an upload's dry run, or import it if the form has shown that very dry run.

    The files and options are sent again for that, since the next request may reach another replica.
    """
    request, form = visit.request, dict[str, str]()
    if visit.form:
        raise FieldError.at("file", "send it in a multipart form")
    try:
        async with uploads.received(request, request.stream()) as (files, form):
            visit.require_token(form)
            if not files:
                raise FieldError.at("file", visit.language.say("choose a file"))
            given = {name: form[name] for name in _OPTIONS if form.get(name)}
            mark = await run_in_threadpool(_fingerprint, files, given)
            options = uploads.file_options(given | {"dry_run": str(form.get("store") != mark)})
            caller = visit.holder(Role.OBSERVER)
            body = await uploads.import_files(request, visit.forecast_cache, caller, files, options)
    except (InvalidError, TooLargeError) as error:
        causes = [fault.cause for fault in getattr(error, "faults", ())] or [str(error)]
        fault = {"field": uploads.option_named(error) or "file", "cause": "; ".join(causes)}
        if isinstance(error, OptionNeededError):  # filled in, for the user to check
            form |= {name: str(value) for name, value in error.options.items()}
        return await run_in_threadpool(_page, visit, form, 422, fault=fault)
    report = await run_in_threadpool(ImportReport.model_validate_json, body)
    return await run_in_threadpool(_page, visit, form, report=report, mark=mark)


@router.post("/console/imports/{number}/undo")
async def undo(
    visit: Reviewer, number: Annotated[int, Path(ge=1, le=importing.LAST_ID)], _: Form
) -> Response:
    await imports_routes.undo_import(
        visit.holder(Role.REVIEWER), number, visit.forecast_cache, visit.request
    )
    return redirect("/console/files", done="undone")


@router.get("/console/observations.csv")
async def export(visit: Reader) -> Response:
    everything = DayRange(date.min, date.max)
    return await imports_routes.export(
        visit.holder(Role.READER), everything, visit.forecast_cache, visit.request
    )


def _fingerprint(files: Sequence[Named], options: Mapping[str, str]) -> str:
    whole = hashlib.sha256(repr(options).encode())
    for file in files:
        with file.path.open("rb") as content:
            whole.update(hashlib.file_digest(content, "sha256").digest())
    return whole.hexdigest()


def _page(visit: Visit, form: Mapping[str, str], status: int = 200, **result: object) -> Response:
    return visit.page(
        "files.html",
        status,
        form=form,
        stations=visit.forecast_cache.register().stations,
        variables=(RAIN, *WEATHER),
        imports=importing.past_imports(visit.forecast_cache.runtime, MOST_IMPORTS),
        further=any(form.get(name) for name in ReadOptions.model_fields if name not in _USUAL),
        most=MOST_FINDINGS,
        limit_mb=MAX_FILE_MB,
        **{"fault": None, "report": None} | result,
    )
