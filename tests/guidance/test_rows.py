"""Runs that come as JSON or as tables."""

import gzip
import json

import pytest

from app.errors import InvalidError
from tests.guidance.weather import HEADER, RUN, lead, post, row, shown, stored
from tests.helpers import SUNAMGANJ, failed, ok, on_sqlite, refused, succeeded

LINE = f"sylhet,example,{RUN},2022-06-15T20:00Z,2022-06-16T00:00Z,2022-06-17T00:00Z,31.5"
TABLE = f"{HEADER}\n{LINE}\n"


def upload(service, content, **options):
    return service.admin.post("/guidance", files={"file": ("runs.csv", content)}, params=options)


def test_periods_add_up_to_each_stations_rain_day_and_a_gap_is_missing(service):
    ok(service.admin.post("/stations", json=SUNAMGANJ))  # its day ends three hours later
    service.at("2022-06-16T10:00+06:00")
    hours = [(h, h + 6) for h in range(12, 66, 6) if h != 48]
    post(
        service,
        *(
            row(span, 4.0 * (n + 1), station=station)
            for n, span in enumerate(hours)
            for station in ("Sylhet", "sunamganj")
        ),
    )
    assert shown(service) == [{"example": 4 + 8 + 12 + 16}, *[{}] * 9]
    assert shown(service, "sunamganj")[0] == {"example": 2 + 8 + 12 + 16 + 10}


def test_an_ensemble_shows_its_mean_and_survives_an_export(service):
    post(service, lead(1, [0, 10, 50, None]))
    assert shown(service)[0] == {"example": 20}
    table = service.admin.get("/stations/sylhet/guidance").content
    assert service.admin.delete("/guidance/example").status_code == 204
    assert "guidance" not in service.forecast()
    ok(upload(service, gzip.compress(table)))
    assert shown(service)[0] == {"example": 20}


@on_sqlite
def test_a_run_may_come_in_parts_and_be_corrected(service):
    post(service, lead(1, 5), lead(2, 6))
    revision = service.forecast()["revision"]
    post(service, lead(1, 5))
    assert service.forecast()["revision"] == revision
    post(service, lead(2, 16), lead(3, 7))
    assert [day.get("example") for day in shown(service)[:4]] == [5, 16, 7, None]


@on_sqlite
def test_a_run_is_used_from_its_available_at(service):
    post(service, lead(1, 5, available_at="2022-06-16T09:00+06:00"))
    assert not shown(service)[0]
    service.at("2022-06-16T09:00+06:00")
    assert shown(service)[0] == {"example": 5}


@on_sqlite
def test_a_wrong_row_is_named_and_nothing_is_stored(service):
    before = service.forecast()
    for wrong, words in [
        (row((18, 42)), "overlaps"),
        (lead(2, 31_500), "is it in mm?"),
        (lead(2, -3), "negative"),
        (lead(2, "wet"), "should be a number"),
        (lead(2, 3, station="atlantis"), "unknown station"),
        (lead(2, 3, model="=cmd()"), "no model's name"),
        (lead(2, 3, valid_to="2022-06-18T00:00"), "needs an offset"),
        (lead(2, 3, available_at="2022-06-15T11:00Z"), "before the run"),
        (lead(2, 3, rain_in=1), "unknown field"),
        (row((36, 36)), "not after"),
        (row(run="2022-06-17T00:00Z"), "in the future"),
    ]:
        refused(service.admin.post("/guidance", json=[lead(1, 5), wrong]), 422, "[1]", words)
    assert not stored(service)
    assert service.forecast() == before


@on_sqlite
def test_who_may_post(service):
    refused(service.anyone.post("/guidance", json=[row()]), 401)
    dhakas = service.key("observer", ["dhaka"])
    refused(service.anyone.post("/guidance", json=[row()], headers=dhakas), 403)
    refused(service.anyone.delete("/guidance/example", headers=dhakas), 403)
    ok(service.anyone.post("/guidance", json=[row(station="dhaka")], headers=dhakas))


@on_sqlite
def test_the_command_checks_imports_and_lists(service, brishti, tmp_path):
    (path := tmp_path / "runs.csv").write_text(TABLE)
    assert "1 whole rain days" in succeeded(brishti("guidance", "import", path, "--dry-run"))
    failed(brishti("guidance", "import", path, "--model", "other"), "line 2", "--model is other")
    assert not stored(service)
    succeeded(brishti("guidance", "import", path))
    (model,) = json.loads(succeeded(brishti("guidance", "list", "--json")))["models"]
    assert (model["model"], model["runs"], model["horizons"]) == ("example", 1, [])
    assert [each["rain_mm"] for each in stored(service)] == ["31.5"]


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", ";").replace("31.5", "31,5"),
        TABLE.replace(",", "\t"),
        TABLE.upper(),
        f"\ufeffRuns for June\n\n{TABLE}\n,,,,,,\n".replace("\n", "\r\n"),
        TABLE.replace("2022-06-16T00:00Z", "2022-06-16 06:00:00+06:00"),
        f"{TABLE}{LINE}\n",
    ],
)
def test_a_table_as_people_save_it(read, text):
    (periods,) = read(text.encode()).runs.values()
    assert periods.rain_mm.tolist() == [[31.5]]
    assert (periods.end_s - periods.start_s).tolist() == [86_400]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (TABLE.replace("rain_mm", "rain_in").encode(), "must be in millimetres"),
        (TABLE.replace("31.5", "much").encode(), "line 2"),
        (TABLE[:-25].encode(), "middle of a row"),
        (gzip.compress(TABLE.encode())[:-12], "cut short"),
        (f"{HEADER}\n".encode(), "no rows"),
        (TABLE.replace("31.5", "").encode(), "no period"),
        (TABLE.replace(",example,", ",,").encode(), "give --model"),
    ],
)
def test_a_table_that_cannot_be_read_says_why(read, content, words):
    with pytest.raises(InvalidError, match=words):
        read(content)


def test_members_go_by_their_numbers(read):
    text = f"{HEADER}_10,rain_mm_2\n{LINE},4\n"
    assert read(text.encode()).runs["example"].rain_mm.tolist() == [[4, 31.5]]
