"""Undoing an import leaves what the other imports and reports would have left alone."""

import random

import pytest

from tests.helpers import ok
from tests.storms import TODAY, upload, values

# What a sender may say of one day.
WORDS = [
    *({"rain_mm": mm} for mm in (0, 5, 5, 80)),
    *({"rain_mm": mm, "modelled": True} for mm in (5, 9)),
    {"rain_mm": 80, "rain_days": 3},
    {"rain_mm": 5, "humidity_pct": 90},
    {"humidity_pct": 70},
    {"trace": True},
    {"rained": True},
]
COLUMNS = "date", "rain_mm", "trace", "rained", "rain_days", "modelled", "humidity_pct"


def as_file(days):
    rows = (",".join(str(day.get(name, "")) for name in COLUMNS) for day in days)
    return "\n".join([",".join(COLUMNS), *rows])


def rain(service, text, on=TODAY):
    return upload(service, f"date,rain_mm\n{on},{text}\n", station="sylhet")["import_id"]


def undo(service, import_id):
    return ok(service.admin.delete(f"/imports/{import_id}"))


def test_a_trace_that_was_also_posted_stands(service):
    service.report(date=TODAY, rain_mm=80)
    imported = rain(service, "T")
    service.report(date=TODAY, trace=True)
    undo(service, imported)
    assert values(service) == [{"trace": True}]
    assert service.alerts(None) == []
    assert upload(service, service.admin.get("/observations").content)["rejected"] == 0


def test_a_later_file_holds_the_values_that_it_repeated(service):
    first = rain(service, 12)
    assert rain(service, 12) is None
    undone = undo(service, first)
    assert values(service) == [{"rain_mm": 12}]
    (second,) = undone["repeated_by"]
    assert [each["id"] for each in ok(service.admin.get("/imports"))["imports"]] == [second, first]
    assert undo(service, second) == {"restored": 0, "removed": 1}


def send(service, station, kind, days):
    if kind == "post":
        service.post(days, station)
        return None
    return upload(service, as_file(days), station=station, overwrite=kind == "overwrite")[
        "import_id"
    ]


def stored(service, station, dates):
    """Each day's values and whole history, but for the times."""
    span = {"from": dates[0], "to": dates[-1]}
    found = [
        ok(service.admin.get(f"/stations/{station}/observations", params=span))["observations"]
    ]
    for date in dates:
        history = ok(service.admin.get(f"/stations/{station}/observations/{date}/history"))[
            "history"
        ]
        found.append([(each["field"], each["value"], each["source"]) for each in history])
    return found


@pytest.mark.parametrize("seed", range(2))
def test_any_order_of_posts_imports_and_undos_gives_what_the_rest_gives_alone(service, seed):
    draw, undos = random.Random(seed), 0
    for year in range(2000, 2012):
        dates, standing = [f"{year}-07-0{n}" for n in range(1, 5)], []
        for _ in range(10):
            undoable = [each for each in standing if each[0]]
            if undoable and draw.random() < 0.35:
                standing.remove(chosen := draw.choice(undoable))
                undo(service, chosen[0])
                undos += 1
                continue
            kind = draw.choice(["post", "post", "import", "import", "overwrite"])
            words = WORDS + [{"rain_mm": None}] * (kind == "post")
            days = [{"date": date} | draw.choice(words) for date in draw.sample(dates, 3)]
            standing.append((send(service, "sylhet", kind, days), kind, days))
        for _, kind, days in standing:
            send(service, "dhaka", kind, days)
        assert stored(service, "sylhet", dates) == stored(service, "dhaka", dates), standing
    assert undos > 15
