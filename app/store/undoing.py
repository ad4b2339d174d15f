"""Undoing an import: its days are emptied, and every other submission is applied to them again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np
import sqlalchemy as sa

from app.core.raindays import Days
from app.core.readings import Readings
from app.store import given, imports, writing
from app.store.given import Given
from app.store.tables import earlier_values, observations, submissions

_DAYS_AT_ONCE = 10_000  # a statement takes only so many parameters


@dataclass
class Undone:
    """What became of the values that the import held."""

    restored: int = 0
    removed: int = 0
    repeated_by: set[int] = field(default_factory=set)  # imports that give the same values


def undo(connection: sa.Connection, import_id: int, now: datetime) -> Undone:
    parts = submissions.c.import_id == import_id
    its_ids = connection.scalars(sa.select(submissions.c.id).where(parts)).all()
    connection.execute(submissions.update().where(parts).values(undone_at=now))
    undone = Undone()
    for station_id, first, last in given.spans(connection, its_ids):
        logged = given.load(connection, station_id, first, last)
        its_days = np.concatenate([g.readings.day for g in logged if g.import_id == import_id])
        others = [
            each._replace(readings=shared)
            for each in logged
            if each.import_id != import_id
            and len(shared := each.readings[np.isin(each.readings.day, its_days)])
        ]
        _undo_station(connection, station_id, (first, last), its_ids, others, undone)
    given.delete(connection, its_ids)
    return undone


def _undo_station(
    connection: sa.Connection,
    station_id: str,
    span: tuple[date, date],
    its_ids: Sequence[int],
    others: Sequence[Given],
    undone: Undone,
) -> None:
    def within(table: sa.Table) -> sa.ColumnElement[bool]:
        return (table.c.station_id == station_id) & table.c.day.between(*span)

    def values(*conditions: sa.ColumnElement[bool]) -> dict[tuple[date, str], tuple[float, int]]:
        rows = connection.execute(observations.select().where(within(observations), *conditions))
        return {(day, name): (value, by) for _, day, name, value, by in rows}

    written_by_it = observations.c.submission_id.in_(its_ids)
    before = values(written_by_it) if others else {}
    removed = connection.execute(observations.delete().where(within(observations), written_by_it))
    undone.removed += removed.rowcount
    if not others:
        return

    shared_days = np.unique(np.concatenate([each.readings.day for each in others]))
    for start in range(0, len(shared_days), _DAYS_AT_ONCE):
        days = shared_days[start : start + _DAYS_AT_ONCE].tolist()
        for table in (observations, earlier_values):
            connection.execute(table.delete().where(within(table), table.c.day.in_(days)))
    changed_by = _apply_again(connection, others, shared_days)
    import_of = {each.submission_id: each.import_id for each in others}
    imports.mark_changed(connection, sorted({of for id_ in changed_by if (of := import_of[id_])}))

    after = values()
    for place in before.keys() & after.keys():
        undone.removed, undone.restored = undone.removed - 1, undone.restored + 1
        value, by = after[place]
        if value == before[place][0] and (repeater := import_of.get(by)):
            undone.repeated_by.add(repeater)


def _apply_again(connection: sa.Connection, logged: Sequence[Given], days: Days) -> set[int]:
    """Apply the submissions in order, and return the ids of those that changed something.

    Days do not affect each other, so all days take their first submission together, then their
    second. Years of daily reports then cost a few statements, and not a few each.
    """
    turns_taken, last_sender = np.zeros(len(days), np.int64), np.zeros(len(days), np.int64)
    turns = []
    for each in logged:
        # The files of one import were applied together.
        rows, sender = days.searchsorted(each.readings.day), each.import_id or each.submission_id
        turns_taken[rows] += last_sender[rows] != sender
        last_sender[rows] = sender
        turns.append(turns_taken[rows])
    readings, turn = Readings.join(each.readings for each in logged), np.concatenate(turns)
    sizes = [len(each.readings) for each in logged]
    ids = np.repeat([each.submission_id for each in logged], sizes)
    yields = np.repeat([bool(each.import_id) and not each.overwrite for each in logged], sizes)

    order = np.argsort(readings.keys(readings.station_ids()), kind="stable")
    changed_by: set[int] = set()
    for number in range(1, turn.max() + 1):
        for keep_corrections in (False, True):
            if len(rows := order[(turn[order] == number) & (yields[order] == keep_corrections)]):
                batch = readings[rows]
                merged = writing.merged(connection, batch, keep_corrections=keep_corrections)
                writing.write(connection, batch, merged, ids[rows])
                changed_by.update(ids[rows][merged.inserts | merged.updates].tolist())
    return changed_by
