"""A study's report: Markdown, and its plots."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from training.card.markdown import plain, table
from training.studies import plots
from training.studies.study import PROTOCOLS, Findings, Plot, Request, Score, Study

REPORT_FILE = "report.md"
SHOWN_FILES = 5

K = TypeVar("K", bound=Hashable)

_KEY = (
    "Published figures are in brackets. `skill` is the share of the calendar mean's squared error, "
    "or Brier score, that a model removes. A blank is undefined, as is the precision of a class "
    "that was never called."
)
_QUICK = "**This is a quick run**: small samples and short training. Its scores are no result."


def report_files(
    study: Study, request: Request, findings: Findings, seconds: float
) -> dict[str, str]:
    """By path. `seconds` adds up the steps, whichever run did them."""
    names = [plain(path.name) for path in request.files]
    more = f" and {len(names) - SHOWN_FILES} more" if len(names) > SHOWN_FILES else ""
    parts = [
        f"# {study.title}",
        f"After {study.paper}. Run on {', '.join(names[:SHOWN_FILES])}{more}, with seed "
        f"{request.seed}. Its steps took {seconds / 60:.1f} minutes.",
        *[_QUICK] * request.quick,
        _KEY,
        "\n".join(f"- {plain(note)}" for note in request.notes),
    ]
    files = {}
    for protocol in PROTOCOLS:
        parts += [f"## Protocol `{protocol}`", study.readings[protocol]]
        own = (score for score in findings.scores if score.protocol == protocol)
        for variant, scores in _grouped(own, lambda score: score.variant).items():
            here = protocol, variant
            notes = dict.fromkeys(note[2] for note in findings.notes if note[:2] == here)
            parts += [f"### {variant[0].upper()}{variant[1:]}", *_tables(scores, study.tables)]
            parts.append("\n".join(f"- {note}" for note in notes))
            drawn = [plot for plot in findings.plots if (plot.protocol, plot.variant) == here]
            for plot in (*_comparison(scores, study.tables[0][0]), *drawn):
                slug = re.sub(r"\W+", "-", f"{protocol} {variant} {plot.title}".lower())
                files[f"plots/{slug}.svg"] = plot.svg
                parts.append(f"![{plot.title}](plots/{slug}.svg)")
    return files | {REPORT_FILE: "\n\n".join(filter(None, parts)) + "\n"}


def _tables(scores: Sequence[Score], groups: Sequence[Sequence[str]]) -> Iterator[str]:
    """The study's own tables, then its first metric by station, and then any other metrics."""
    overall = [score for score in scores if score.station is None]
    for metrics in groups:
        if chosen := [score for score in overall if score.metric in metrics]:
            yield _pivot("Model", chosen, lambda s: (s.model, s.metric), metrics)
    first = groups[0][0]
    if chosen := [score for score in scores if score.station and score.metric == first]:
        yield _pivot(f"`{first}` by station", chosen, lambda s: (s.model, s.station or ""))
    listed = {metric for metrics in groups for metric in metrics}
    others = (score for score in scores if score.metric not in listed)
    for model, chosen in _grouped(others, lambda score: score.model).items():
        yield _pivot(f"`{model}`", chosen, lambda s: (s.metric, s.station or "overall"))


def _pivot(
    corner: str,
    scores: Sequence[Score],
    place: Callable[[Score], tuple[str, str]],
    order: Sequence[str] = (),
) -> str:
    cells = {place(score): _cell(score) for score in scores}
    rows, columns = (list(dict.fromkeys(side)) for side in zip(*cells, strict=True))
    columns = [name for name in order if name in columns] or columns
    lines = ([f"`{row}`", *(cells.get((row, name), "") for name in columns)] for row in rows)
    return table([corner, *(f"`{name}`" for name in columns)], lines)


def _cell(score: Score) -> str:
    text = f"{score.value:,.0f}" if score.metric.endswith("_rows") else f"{score.value:.4g}"
    return text if score.published is None else f"{text} ({score.published:g})"


def _comparison(scores: Sequence[Score], metric: str) -> Iterator[Plot]:
    chosen = [score for score in scores if score.metric == metric and score.station is None]
    if len(chosen) > 1:
        protocol, variant, svg = chosen[0].protocol, chosen[0].variant, plots.comparison(chosen)
        yield Plot(protocol=protocol, variant=variant, title=f"{metric} by model", svg=svg)


def _grouped(scores: Iterable[Score], key: Callable[[Score], K]) -> dict[K, list[Score]]:
    groups = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return groups
