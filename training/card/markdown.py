"""Writing Markdown."""

import re
from collections.abc import Iterable, Sequence


def plain(text: str) -> str:
    """A user's text, with nothing that Markdown would act on."""
    return re.sub(r"[\\`*_\[\]<>|&~!$]", r"\\\g<0>", " ".join(text.split()))


def table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [titles, ["---"] * len(titles), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"
