"""Undoing an import: its days are emptied, and every other submission is applied to them again."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from app.errors import ConflictError, NotFoundError
from app.imports import queries
from app.observations import logger_queries
from app.observations.storage import blocks, given
from app.observations.storage.blocks import Encoded, Key, Route, Versions
from app.observations.storage.given import Given
from app.observations.storage.writing import applied
from app.platform import job_queue, state
from app.platform.job_queue import Kind
from app.platform.tables import submissions
from app.science.readings import Readings


class Undone(NamedTuple):
    """What became of the values that the import held."""

    restored: int
    removed: int
    repeated_by: set[int]  # imports that give the same values


class _Block(NamedTuple):
    encoded: Encoded
    undone: Undone
    imports: set[int]  # that have a value in it


class UndoDraft:
    """Works out the record without an import, which needs no lock. Its commit is short."""

    def __init__(self, connection: sa.Connection, import_id: int) -> None:
        self._import_id, self._seen = import_id, state.tokens(connection)
        self._submission_ids = self._require_standing(connection)
        self.spans = {id_: days for id_, *days in given.spans(connection, self._submission_ids)}
        self._blocks: dict[Key, _Block] = {}
        for station_id in self.spans:
            self._undo(connection, station_id, None)

    def commit(self, connection: sa.Connection, now: datetime) -> Undone:
        state.require_same_store(state.tokens(connection), self._seen)
        self._require_standing(connection)
        overtaken = blocks.changed_since(connection, self._seen.changes) & self._blocks.keys()
        for station_id in {id_ for id_, _ in overtaken}:
            self._undo(connection, station_id, [n for id_, n in overtaken if id_ == station_id])
        parts = submissions.update().where(submissions.c.import_id == self._import_id)
        connection.execute(parts.values(undone_at=now))
        given.delete(connection, self._submission_ids)
        logger_queries.delete(connection, self._import_id)
        encoded = {key: block.encoded for key, block in self._blocks.items()}
        blocks.save(connection, encoded, state.count_change(connection), [])
        if state.tokens(connection).guidance:  # so that it is learnt from again
            state.mark_changed(connection, "guidance")
        job_queue.ask(connection, Kind.REPORT, list(self.spans))
        every = self._blocks.values()
        queries.mark_changed(connection, sorted(set().union(*(block.imports for block in every))))
        return Undone(
            sum(block.undone.restored for block in every),
            sum(block.undone.removed for block in every),
            set().union(*(block.undone.repeated_by for block in every)),
        )

    def _require_standing(self, connection: sa.Connection) -> list[int]:
        chosen = sa.select(*submissions.c["id", "undone_at"])
        parts = connection.execute(chosen.where(submissions.c.import_id == self._import_id)).all()
        if not parts:
            raise NotFoundError(f"there is no import {self._import_id}")
        if parts[0].undone_at:
            raise ConflictError(f"import {self._import_id} has been undone already")
        return [part.id for part in parts]

    def _undo(
        self, connection: sa.Connection, station_id: str, numbers: Sequence[int] | None
    ) -> None:
        """Work out these of a station's blocks, or all that the import has values in."""
        logged = given.load(connection, station_id, *self.spans[station_id])
        its = Readings.join(each.readings for each in logged if each.import_id == self._import_id)
        if numbers:
            its = its[np.isin(blocks.numbers_of(its.day), numbers)]
        others = [
            each._replace(readings=shared)
            for each in logged
            if each.import_id != self._import_id
            and len(shared := each.readings[np.isin(each.readings.day, its.day)])
        ]
        keys = blocks.keys_of(its)
        before = blocks.decode(blocks.at(connection, keys))
        after = _apply_again(before[~np.isin(before.readings.day, its.day)], others)

        imported = before.readings[
            ~before.replaced & np.isin(before.submission, self._submission_ids)
        ]
        now = after[~after.replaced]
        both = imported.keys([station_id]), now.readings.keys([station_id])
        _, was, back = np.intersect1d(*both, assume_unique=True, return_indices=True)
        repeated = now[back[imported.value[was] == now.readings.value[back]]]
        import_of = {each.submission_id: each.import_id for each in others if each.import_id}

        def imports_in(versions: Versions, number: int) -> set[int]:
            senders = versions.submission[blocks.numbers_of(versions.readings.day) == number]
            return {import_of[id_] for id_ in np.unique(senders).tolist() if id_ in import_of}

        imported_blocks = blocks.numbers_of(imported.day)
        for key, encoded in blocks.encode(after, keys).items():
            restored = int((imported_blocks[was] == key[1]).sum())
            removed = int((imported_blocks == key[1]).sum()) - restored
            undone = Undone(restored, removed, imports_in(repeated, key[1]))
            self._blocks[key] = _Block(encoded, undone, imports_in(after, key[1]))


def _apply_again(versions: Versions, logged: Sequence[Given]) -> Versions:
    """Return the versions with one station's submissions applied in order.

    Days do not affect each other, so all days take their first submission together, then their
    second. Years of daily reports then cost a few merges, and not one each.
    """
    if not logged:
        return versions
    readings = Readings.join(each.readings for each in logged)
    days = np.unique(readings.day)
    turns_taken, last_sender = np.zeros(len(days), np.int64), np.zeros(len(days), np.int64)
    turns = []
    for each in logged:
        # The files of one import were applied together.
        rows, sender = days.searchsorted(each.readings.day), each.import_id or each.submission_id
        turns_taken[rows] += last_sender[rows] != sender
        last_sender[rows] = sender
        turns.append(turns_taken[rows])
    sizes = [len(each.readings) for each in logged]
    ids = np.repeat([each.submission_id for each in logged], sizes)
    imported = np.repeat([bool(each.import_id) for each in logged], sizes)
    relayed = np.repeat([each.relayed for each in logged], sizes)
    routes = np.select([relayed, imported], [Route.RELAYED, Route.IMPORTED]).astype(np.uint8)
    yields = np.repeat([bool(each.import_id) and not each.overwrite for each in logged], sizes)
    # A step is a turn's reports, or its imports of either kind.
    step = 3 * np.concatenate(turns) + imported + yields
    order = np.argsort(readings.keys(readings.station_ids()), kind="stable")
    for number in np.unique(step):
        rows = order[step[order] == number]
        batch = readings[rows], ids[rows], routes[rows]
        versions, _ = applied(versions, *batch, keep_better=bool(yields[rows[0]]))
    return versions
