"""Naming the column that a file lacks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from app.errors import InvalidError
from app.imports.readers.notes import Note
from app.imports.readers.sources import expand, naming, texts
from app.imports.readers.table import NoHeaderError, Table, Titles, read_table
from app.science.stations import name_key
from training.studies.study import Request

SHOWN_NOTES = 10


@dataclass(frozen=True)
class Layout:
    """The titles of a paper's own data."""

    needed: Sequence[str]
    others: Sequence[str] = ()

    def resembles(self, titles: Titles) -> bool:
        every = {*map(name_key, (*self.needed, *self.others))}
        return len(every & titles.keys) > len(every) / 2

    def tables(self, path: Path) -> list[Table]:
        """Those in the file that resemble it. One that lacks a column stops the study."""
        found = []
        with naming(path):
            for text in texts(path):
                try:
                    found.append(read_table(text, self.resembles, ""))
                except NoHeaderError:
                    continue
                keys = {name_key(column.title) for column in found[-1].columns}
                if lacking := [title for title in self.needed if name_key(title) not in keys]:
                    raise InvalidError(f"it lacks the column {', '.join(map(repr, lacking))}")
        return found

    def required_tables(self, paths: Sequence[Path]) -> Iterable[tuple[Path, Table]]:
        for path in expand(paths):
            if not (tables := self.tables(path)):
                raise InvalidError(f"{path}: no header with the columns {', '.join(self.needed)}")
            yield from ((path, table) for table in tables)


def keys_of(titles: Mapping[str, str]) -> dict[str, str]:
    """Meanings by title, as `Table.pick` takes them."""
    return {name_key(title): meaning for title, meaning in titles.items()}


def tell_set_aside(request: Request, notes: Sequence[Note]) -> None:
    request.notes.extend(f"Set aside: {note}" for note in notes[:SHOWN_NOTES])
    if len(notes) > SHOWN_NOTES:
        request.notes.append(f"And {len(notes) - SHOWN_NOTES:,} more were set aside")
