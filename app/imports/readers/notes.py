"""What became of the values of a file that were not simply stored."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Fate = Literal["rejected", "flagged", "kept", "corrected"]

# Of one kind in one table. The rest are counted, and their lines are marked.
MOST_NOTES = 20_000


class Note(NamedTuple):
    """A note of what became of a value or a row, on one line of a file."""

    file: str
    line: int
    what: str
    cause: str
    outcome: Fate = "rejected"

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.what}: {self.cause}"


class Notes:
    """One table's notes."""

    def __init__(self, file: str) -> None:
        self.file = file
        self.listed: list[Note] = []
        self.lines: dict[Fate, list[NDArray[np.int32]]] = defaultdict(list)
        self.counts = Counter[Fate]()

    def add(
        self,
        lines: NDArray[np.int32],
        what: str,
        cause: str | Callable[[int], str],
        outcome: Fate = "rejected",
    ) -> None:
        """Add a note for each of these lines. `cause` may take a place among them."""
        if not len(lines):
            return
        self.lines[outcome].append(lines)
        self.counts[outcome] += len(lines)
        room = max(MOST_NOTES - len(self.listed), 1)
        for place, line in enumerate(lines[:room].tolist()):
            why = cause if isinstance(cause, str) else cause(place)
            self.listed.append(Note(self.file, line, what, why, outcome))
