"""What was learnt of the models by each day, and notes of when it was last learnt and fetched."""

from collections import defaultdict
from datetime import date
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa

from app.models.guided import Lessons
from app.platform.dialects import upsert
from app.platform.tables import guidance_lessons, guidance_notes, submissions
from app.science.blending import Learnt, Lesson
from app.science.raindays import Issue

_lesson = guidance_lessons.c
_earlier = guidance_lessons.alias()
_LAST_BEFORE = (
    sa.select(sa.func.max(_earlier.c.last_day))
    .where(_earlier.c.issue == sa.bindparam("issue"), _earlier.c.last_day <= sa.bindparam("first"))
    .scalar_subquery()
)
_IN_FORCE = (
    sa.select(_lesson.last_day, _lesson.body)
    .where(
        _lesson.issue == sa.bindparam("issue"),
        _lesson.last_day >= sa.func.coalesce(_LAST_BEFORE, sa.bindparam("first")),
        _lesson.last_day <= sa.bindparam("last"),
    )
    .order_by(_lesson.last_day)
)


def load(connection: sa.Connection, first: date, last: date) -> Lessons:
    """Return the lessons that end on these days, and the last one before them."""
    found = defaultdict(list)
    for issue in Issue:
        for day, body in connection.execute(
            _IN_FORCE, {"issue": issue, "first": first, "last": last}
        ):
            models, weights = orjson.loads(body)
            learnt = {name: Learnt(*map(np.array, its)) for name, its in models.items()}
            found[issue].append((day, Lesson(learnt, {tuple(n): np.array(w) for n, w in weights})))
    return found


def latest(connection: sa.Connection) -> tuple[date | None, Lesson]:
    """Return the morning issue's last lesson, after its last day."""
    lessons = load(connection, date.max, date.max).get(Issue.MORNING)
    return lessons[-1] if lessons else (None, Lesson())


def encode(lessons: Lessons) -> list[dict[str, Any]]:
    return [
        {
            "issue": issue,
            "last_day": day,
            "body": orjson.dumps(parts, option=orjson.OPT_SERIALIZE_NUMPY),
        }
        for issue, its in lessons.items()
        for day, lesson in its
        for parts in [({n: [*m] for n, m in lesson.models.items()}, [*lesson.weights.items()])]
    ]


def replace_all(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    connection.execute(guidance_lessons.delete())
    upsert(connection, guidance_lessons, rows)


def note(connection: sa.Connection, name: str) -> dict[str, Any]:
    body = connection.scalar(sa.select(guidance_notes.c.body).where(guidance_notes.c.name == name))
    return dict(orjson.loads(body)) if body else {}


def save_note(connection: sa.Connection, name: str, facts: dict[str, Any]) -> None:
    upsert(connection, guidance_notes, [{"name": name, "body": orjson.dumps(facts)}])


def last_submission(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(submissions.c.id))) or 0


def has_changed_since(connection: sa.Connection, submission_id: int, last: date) -> bool:
    """Say whether a later submission has changed any day up to `last`."""
    later = submissions.c.id > submission_id, submissions.c.first_day <= last, submissions.c.changed
    return bool(connection.scalar(sa.select(sa.exists().where(*later))))
