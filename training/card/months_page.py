"""The card's sections on outlooks and on silent gauges."""

from calendar import month_abbr
from collections.abc import Iterator, Sequence
from statistics import fmean

from app.models.card import FIGURES, DayScore, Figure, MonthlyScores, MonthScore
from app.science.gap_features import SOURCES
from training.card.markdown import percent, plain, table

_JOBS = {
    "mid_month": "Outlook, on the month's 15th",
    "next_month": "Outlook, a month ahead",
    "year_ahead": "Outlook, a year ahead",
    "process_ahead": "Gaussian process alone, a year ahead",
    "silent_neighbours": "Silent station, from neighbours",
    "process_neighbours": "Gaussian process alone, from neighbours",
    "silent_weather": "Silent gauge, from its own weather",
    "process_weather": "Gaussian process alone, from its own weather",
    "silent_weather_and_neighbours": "Silent gauge, from both",
}
_BY_STATION = ("mid_month", "year_ahead", "silent_neighbours", "silent_weather_and_neighbours")
_TITLES: dict[Figure, str] = {"dry_days": "dry days", "rain_mm": "rain"}


def monthly_sections(scores: MonthlyScores) -> list[str]:
    varying = ", ".join(month_abbr[month] for month in scores.varying_months)
    titles = "Job", "RMSE", "Calendar mean", "R²", "Calendar mean", "In the 80% range"
    sections = [
        "## Months",
        "Each figure is the mean of the stations' own, over complete months that passed the "
        "checks. The calendar mean is that of the training and validation years. R² is squared "
        f"correlation. Ranges are counted in the months that vary most ({varying}).",
        "\n".join(f"- {line}" for line in _choices(scores)),
    ]
    for figure in FIGURES:
        rows = [row for row in scores.months if row.figure == figure]
        sections += [f"### A month's {_TITLES[figure]}", table(titles, _by_job(rows))]
    rmse = {
        (row.station, row.job): f"{row.rmse:.2f} ({row.calendar_rmse:.2f})"
        for row in scores.months
        if row.figure == "dry_days"
    }
    right: dict[tuple[str, str], str] = {
        (row.station, row.source): _accuracy([row]) for row in scores.days
    }
    return [
        *sections,
        "### Dry days by station",
        "RMSE, with the calendar mean's in brackets.",
        table(("Station", *map(_JOBS.__getitem__, _BY_STATION)), _by_station(rmse, _BY_STATION)),
        "## A missed day's class",
        "The share that was right, by what the estimate stood on. Climatology's is in brackets.",
        table(
            ("Station", *(f"`{source}`" for source in SOURCES[1:])),
            [
                (
                    "All",
                    *(_accuracy([r for r in scores.days if r.source == s]) for s in SOURCES[1:]),
                ),
                *_by_station(right, SOURCES[1:]),
            ],
        ),
    ]


def _choices(scores: MonthlyScores) -> Iterator[str]:
    for figure, title in _TITLES.items():
        months = scores.months_ahead[figure]
        skill = f"has skill to month {months}" if months else "has no skill, and is not served"
        trend = "supports a trend" if scores.trend[figure] else "supports no trend"
        yield f"For {title}, the process that looks ahead {skill}. Validation {trend}."
    for name, weights in scores.blend.items():
        source, process = name.split(".")
        shares = " and ".join(f"{weights[figure]:.2f} for {_TITLES[figure]}" for figure in FIGURES)
        yield f"Beside the sum of days from `{source}`, the `{process}` process weighs {shares}."


def _by_job(rows: Sequence[MonthScore]) -> Iterator[Sequence[str]]:
    for job, title in _JOBS.items():
        if its := [row for row in rows if row.job == job]:
            columns = zip(
                *((r.rmse, r.calendar_rmse, r.r2, r.calendar_r2) for r in its), strict=True
            )
            held = [row.in_range for row in its if row.in_range is not None]
            means = (f"{fmean(column):.3f}" for column in columns)
            yield title, *means, percent(fmean(held) if held else None)


def _by_station(cells: dict[tuple[str, str], str], columns: Sequence[str]) -> list[Sequence[str]]:
    stations = sorted({station for station, _ in cells})
    return [(plain(id_), *(cells.get((id_, name), "") for name in columns)) for id_ in stations]


def _accuracy(rows: Sequence[DayScore]) -> str:
    if not rows:
        return ""
    ours, usual = fmean(r.accuracy for r in rows), fmean(r.climatology_accuracy for r in rows)
    return f"{ours:.1%} ({usual:.1%})"
