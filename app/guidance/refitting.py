"""Learning again what each model is worth: daily, and whenever its past or the record's changes."""

from collections.abc import Sequence
from datetime import UTC, date
from typing import Any

from app.guidance import lesson_queries, queries
from app.models.guided import LESSON_LAG, learn, learning_stations
from app.observations import queries as observation_queries
from app.observations.reading import read_record
from app.platform import job_queue, state
from app.platform.database import Connection
from app.platform.job_queue import Kind
from app.runtime import Runtime
from app.science.raindays import DAY, EARLIEST_DAY, Issue
from app.science.reader import RecordReader

_NOTE = "learnt"


def learn_if_due(runtime: Runtime) -> bool:
    """Work out every lesson with no lock held, and swap them in. Say whether it was due."""
    today = runtime.clock().astimezone(UTC).date()
    with runtime.database.read() as connection:
        if not state.tokens(connection).guidance:
            return False
        inputs, last = _inputs(connection, today), lesson_queries.note(connection, _NOTE)
        if inputs == last.get("inputs") and not lesson_queries.has_changed_since(
            connection, last["submission"], today - LESSON_LAG
        ):
            return False
        note = {"inputs": inputs, "submission": lesson_queries.last_submission(connection)}
        view = runtime.view(connection)
        ids = observation_queries.reporting(connection, queries.station_ids(connection))
        stations = learning_stations(view.forecaster.network, ids)
        runs = queries.load(connection, [station.id for station in stations], EARLIEST_DAY, today)

    def read(ids: Sequence[str], first: date, last: date) -> RecordReader:
        with runtime.database.read() as connection:
            return read_record(connection, ids, view.manifest.variables, first, last)

    # To yesterday, since in the far east a rain day can end a date ahead of UTC's.
    bundle, own_normals = view.forecaster.bundle, view.forecaster.own_normals
    lessons = learn(bundle, stations, runs, read, list(Issue), today - DAY, own_normals)
    rows = lesson_queries.encode(lessons)
    with runtime.database.write() as connection:
        tokens = state.tokens(connection)
        if tokens.guidance and tokens.restore_number == view.restore_number:
            lesson_queries.replace_all(connection, rows)
            lesson_queries.save_note(connection, _NOTE, note)
            job_queue.ask(connection, Kind.FORECAST)
    with runtime.database.write() as connection:
        for model in queries.models(connection):
            queries.prune(connection, model, runtime.settings.keep_guidance_days, runtime.clock())
    return True


def _inputs(connection: Connection, today: date) -> list[Any]:
    """Return what the lessons depend on, besides later submissions."""
    tokens = state.tokens(connection)
    return [str(today), tokens.guidance, tokens.stations, tokens.verdicts, tokens.restore_number]
