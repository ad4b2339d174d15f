"""Every command of `brishti`, beside the import of the libraries that each must load."""

import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from statistics import median

from app.imports.readers.register import BMD_REGISTER
from app.models.bundle import SHIPPED_BUNDLE
from app.science.raindays import system_clock
from benchmarks.common import Result, command
from tests.harness.processes import serving


def floor_s() -> float:
    libraries = "-c", "import alembic.command, numpy, onnxruntime, pydantic, sqlalchemy, typer"
    return median(command({}, *libraries, program="python")[0] for _ in range(3))


def measure(settings: dict[str, str], scratch: Path) -> Iterator[Result]:
    floor, today, starts = floor_s(), system_clock().date(), []
    for _ in range(3):
        start = time.perf_counter()
        with serving(settings):
            starts.append(time.perf_counter() - start)
    yield Result("`serve`, until it is ready", median(starts), floor, "s")

    year = f"--from={today - timedelta(365)}"
    for name, *arguments in (
        ("--help",),
        ("forecast", "sylhet"),
        ("stations list",),
        ("stations import", BMD_REGISTER),
        ("export", year, f"--out={scratch / 'year.csv'}"),
        ("import", scratch / "year.csv", "--dry-run"),
        ("imports list",),
        ("completeness", "--station=sylhet"),
        ("flags list", year),
        ("flags accept", "sylhet", "rain_mm", today),
        ("rules list",),
        ("rules replay", "heavy-rain", year),
        ("keys create", "Timed", "--role=reader"),
        ("keys list",),
        ("keys revoke", 1),
        ("models install", SHIPPED_BUNDLE),
        ("models list",),
        ("simulate", "--years=1", f"--out={scratch / 'new.csv'}"),
        ("backup", scratch / "new.backup"),
    ):
        seconds, _ = command(settings, *str(name).split(), *arguments)
        yearly = ", a year" if year in arguments or name == "import" else ""
        yield Result(f"`{name}`{yearly}", seconds, floor, "s")
    for made in ("year.csv", "new.csv", "new.backup"):
        (scratch / made).unlink()
