"""`python -m benchmarks [PART...] [DATABASE] [STATIONS]` prints each figure beside its floor."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import (
    alerts,
    areas,
    commands,
    guidance,
    imports,
    issuing,
    model_server,
    obstacles,
    polls,
    routes,
    writes,
)
from benchmarks.common import Result, command, spelled
from benchmarks.stores import Stores
from tests.harness import postgres

PARTS = (
    "polls",
    "mlserver",
    "issuing",
    "routes",
    "commands",
    "posts",
    "alerts",
    "obstacles",
    "guidance",
    "areas",
    "imports",
    "tenfold",
)
DATABASES = ("sqlite", "postgresql")
SIZES = ("35", "1000", "10000")


def measure(
    parts: Sequence[str], stores: Stores, size: int, cluster: postgres.Cluster
) -> Iterator[Result]:
    if size == int(SIZES[-1]):
        parts = [part for part in parts if part in ("issuing", "posts")]
    if set(parts) - {"imports", "tenfold"}:
        (runtime, settings), backup = stores.empty(), stores.backup(size)
        yield Result("`restore`", command(settings, "restore", backup)[0], commands.floor_s(), "s")
        for part, results in {
            "polls": polls.measure(runtime, settings),
            "mlserver": model_server.measure(runtime, settings, stores.scratch),
            "issuing": issuing.measure(runtime, stores),
            "routes": routes.measure(settings),
            "commands": commands.measure(settings, stores.scratch),
            "posts": writes.posts(runtime, settings, stores.scratch),
            "alerts": alerts.measure(runtime.current_view().manifest.stations, settings),
            "obstacles": obstacles.measure(runtime, settings, stores.scratch, cluster),
            "guidance": guidance.measure(runtime, settings),
            "areas": areas.measure(runtime, settings),
        }.items():
            yield from results if part in parts else ()
    if size == int(SIZES[0]) and {"imports", "tenfold"} & set(parts):
        yield from imports.measure(stores, tenfold="tenfold" in parts)


def main() -> None:
    asked, programs, choices = sys.argv[1:], postgres.find_programs(), (PARTS, DATABASES, SIZES)
    if not set(asked) <= {*PARTS, *DATABASES, *SIZES}:
        sys.exit(f"Choose from: {', '.join(name for names in choices for name in names)}")
    parts, databases, sizes = ([n for n in every if n in asked] or [*every] for every in choices)
    if programs is None or shutil.which("wrk") is None:
        sys.exit("The benchmarks need PostgreSQL's server and wrk")
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    columns = [(size, name) for size in sizes for name in databases]
    with TemporaryDirectory() as scratch, postgres.running_cluster(programs) as cluster:
        for size, name in columns:
            print(f"\n| {name}, {size} stations | Brishti | Floor | Ratio | p50 | p99 |")
            print("|---" * 6 + "|")
            stores = Stores(Path(scratch), str if name == "sqlite" else cluster.new_database)
            for each in measure(parts, stores, int(size), cluster):
                print(each, flush=True)
                cells[each.name][size + name] = (
                    f"{spelled(each.measured, each.unit)} ({each.ratio})"
                )
    print(f"\n| | {' | '.join(map(', '.join, columns))} |\n{'|---' * (1 + len(columns))}|")
    for work, its in cells.items():
        print(f"| {work} | {' | '.join(its.get(size + name, '') for size, name in columns)} |")


main()
