"""Files over HTTP, and what they may replace."""

import gzip
import random
from datetime import date, timedelta

from app.science.variables import FILED, VARIABLES
from tests import layouts
from tests.helpers import as_rows, ok, on_sqlite, refused

DAY = "2022-06-15"


def upload(service, content, **options):
    return ok(service.admin.post("/observations", content=content, params=options))


def rain(service, value, day=DAY, **options):
    return upload(service, f"station,date,rain_mm\nsylhet,{day},{value}\n", **options)


def model(service, tenths, day=date(2022, 6, 15)):
    return upload(service, layouts.power({day: tenths}), station="sylhet")


def undo(service, report):
    return ok(service.admin.delete(f"/imports/{report['import_id']}"))


def held(service):
    """Without the dates, or what was corrected to missing."""
    days = ({k: v for k, v in o.items() if v is not None} for o in service.observations())
    return [day for day in days if day.pop("date") and day]


def test_a_file_is_reported_by_line_and_a_dry_run_says_the_same(service):
    service.post([{"date": "2022-01-11", "rain_mm": 1}, {"date": "2022-01-12", "rain_mm": 2}])
    rows = (11, 1), (12, 3), (13, -4), (14, 0), (14, 0), (15, 900)
    content = "date,rain_mm\n" + "".join(f"2022-01-{day},{mm}\n" for day, mm in rows)
    rehearsal = upload(service, content, station="Sylhet", name="june.csv", dry_run=True)
    assert len(service.observations()) == 2

    report = upload(service, content, station="Sylhet", name="june.csv")
    assert report == rehearsal | {"dry_run": False, "import_id": report["import_id"]}
    assert [report[n] for n in ("stored", "corrected", "unchanged", "rejected")] == [2, 1, 1, 1]
    assert report["files"][0]["lines"] == {
        **{"unchanged": [[2, 2], [6, 6]], "corrected": [[3, 3]], "rejected": [[4, 4]]},
        **{"stored": [[5, 5], [7, 7]], "flagged": [[7, 7]]},
    }
    assert [(f["line"], f["outcome"]) for f in report["findings"]] == [
        *((3, "corrected"), (4, "rejected"), (7, "flagged"))
    ]
    assert [day["rain_mm"] for day in held(service)] == [1, 3, 0, 900]
    history = ok(service.admin.get("/stations/sylhet/observations/2022-01-12/history"))["history"]
    assert history[-1]["source"] == "import june.csv, by key BRISHTI_ADMIN_KEY"


def test_a_form_takes_packed_files_and_options_and_the_forecast_follows(service):
    files = [
        ("file", ("a.csv.gz", gzip.compress(b"date,rain_mm\n2022-06-15,4\n"))),
        ("file", ("b.xlsx", layouts.workbook(x=[("date", "rain_mm"), (date(2022, 6, 16), 9)]))),
    ]
    refused(service.admin.post("/observations", files=files), 422, "a.csv.gz", "?station=")
    report = ok(service.admin.post("/observations", files=files, data={"station": "sylhet"}))
    assert [file["name"] for file in report["files"]] == ["a.csv.gz", "b.xlsx[x]"]
    assert service.forecast()["basis"] == "observations"
    (listed,) = ok(service.admin.get("/imports"))["imports"]
    assert (len(listed["sources"]), listed["last_day"]) == (2, "2022-06-16")

    assert undo(service, report) == {"restored": 0, "removed": 2}
    assert (service.forecast()["basis"], service.observations()) == ("climatology", [])
    refused(service.admin.delete(f"/imports/{report['import_id']}"), 409, "undone already")
    refused(service.admin.delete("/imports/99"), 404, "no import 99")


@on_sqlite
def test_bad_uploads_store_nothing(service):
    def sent(content=f"station,date,rain_mm\nsylhet,{DAY},5\ndhaka,{DAY},5\n", **given):
        return service.admin.post("/observations", content=content, **given)

    refused(sent(headers=service.key("observer", frozenset(["sylhet"]))), 403, "dhaka")
    refused(sent(params={"dryrun": "true"}), 422, "dryrun: unknown field")
    refused(sent(params={"units": "cubits"}), 422, "units")
    refused(sent(params={"station": "atlantis"}), 422, "atlantis")
    refused(sent(b""), 422, "empty")
    refused(sent(bytes(range(256))), 422, "not a text file")
    refused(sent(b"--x", headers={"Content-Type": "multipart/form-data"}), 400, "boundary")
    refused(sent(gzip.compress(bytes(2**20), 1) * 200), 413, "200 MB once unpacked")
    refused(sent(bytes(2**20) for _ in range(200)), 413, "200 MB")
    refused(service.admin.delete("/imports/1", headers=service.key("observer")), 403, "reviewer")
    assert service.observations() == []


@on_sqlite
def test_json_needs_no_media_type_and_can_be_a_dry_run(service):
    body = ' [{"station": "sylhet", "date": "2022-01-15", "rain_mm": 900}]'
    rehearsal = upload(service, body, dry_run=True)
    assert service.observations() == []
    assert rehearsal == upload(service, body)
    assert (rehearsal["stored"], len(rehearsal["flags"])) == (1, 1)


def test_a_correction_by_hand_yields_only_to_overwrite(service):
    rain(service, 0)
    service.report(date=DAY, rain_mm=12)
    for value in (0, "T"):
        report = rain(service, value)
        assert (report["kept"], report["import_id"]) == (1, None)
        assert "--overwrite" in report["findings"][0]["cause"]
    assert held(service) == [{"rain_mm": 12}]
    forced = rain(service, "T", overwrite=True)
    assert held(service) == [{"rain_mm": 0, "trace": True}]
    assert undo(service, forced) == {"restored": 1, "removed": 1}
    assert held(service) == [{"rain_mm": 12}]
    assert rain(service, 0)["kept"] == 1


def test_imports_can_be_undone_in_any_order(service):
    reports = {value: rain(service, value) for value in (1, 2, 3)}
    for value, left in ((2, [3]), (3, [1]), (1, [])):
        undo(service, reports[value])
        assert held(service) == [{"rain_mm": each} for each in left]
    assert ok(service.admin.get(f"/stations/sylhet/observations/{DAY}/history"))["history"] == []


def test_a_report_that_agreed_with_an_import_outlasts_it(service):
    report = rain(service, 5)
    assert service.report(date=DAY, rain_mm=5)["unchanged"] == 1
    undo(service, report)
    assert held(service) == [{"rain_mm": 5}]
    assert rain(service, 6)["corrected"] == 1


@on_sqlite
def test_undoing_an_import_cancels_its_alert(service):
    report = rain(service, 150, "2022-06-16")
    assert any(alert["certainty"] == "observed" for alert in service.alerts(None))
    undo(service, report)
    assert not any(alert["certainty"] == "observed" for alert in service.alerts(None))


@on_sqlite
def test_model_output_stands_in_but_raises_no_observed_alert(service):
    model(service, 1500, date(2022, 6, 16))
    service.at("2022-06-16T10:00+06:00")
    forecast = service.forecast()
    assert (forecast["stand_in"], forecast["stale"], forecast["origin"]) == (
        True,
        True,
        "2022-06-16",
    )
    assert forecast["days"][0]["rain_mm"]["mean"] > forecast["days"][0]["rain_mm"]["normal"]
    assert not any(alert["certainty"] == "observed" for alert in service.alerts(None))
    (year,) = ok(service.admin.get("/stations/sylhet/completeness"))["years"]
    assert (year["days_observed"], year["days_modelled"]) == (0, 1)

    forecast = service.report(date="2022-06-16", rain_mm=150)["forecast"]
    assert (forecast["stand_in"], forecast["stale"]) == (False, False)
    assert any(alert["certainty"] == "observed" for alert in service.alerts(None))


def test_model_output_never_replaces_a_reading_or_passes_for_one(service):
    older, newer = model(service, 10), model(service, 20)
    undo(service, older)
    assert held(service) == [{"rain_mm": 2, "modelled": True}]
    gauge = rain(service, 2)
    assert held(service) == [{"rain_mm": 2}]
    assert upload(service, layouts.power({date(2022, 6, 15): 9}), station="sylhet", overwrite=True)[
        "kept"
    ]
    assert service.report(date=DAY, rain_mm=9, modelled=True)["kept"] == 1
    undo(service, gauge)
    assert held(service) == [{"rain_mm": 9, "modelled": True}]

    gauge = rain(service, 3)
    service.report(date=DAY, humidity_pct=90)
    undo(service, gauge)
    undo(service, newer)
    assert held(service) == [{"humidity_pct": 90}]


def test_a_file_fills_in_where_a_report_displaced_model_output(service):
    model(service, 10)
    service.report(date=DAY, humidity_pct=90)
    assert held(service) == [{"humidity_pct": 90}]
    rain(service, 7)
    assert held(service) == [{"rain_mm": 7, "humidity_pct": 90}]


def test_an_export_imports_back_unchanged(service):
    def value(name):
        kind, low, high = VARIABLES[name].kind, VARIABLES[name].low, VARIABLES[name].high
        return round(draw.uniform(low, high), draw.randrange(6)) if kind is float else kind(low)

    draw, names = random.Random(0), [name for name in FILED if name != "temp_min_c"]
    days = [{name: value(name) for name in draw.sample(names, 5)} for _ in range(200)]
    days += [{"rain_mm": 999}, {"rain_mm": 1.234}, {"rained": True}, {"trace": True}]
    days += [{"rain_mm": 80, "rain_days": 3}, {"rain_mm": 4, "modelled": True}]
    service.post([{"date": str(date(2020, 1, 1) + timedelta(n))} | d for n, d in enumerate(days)])
    exported = service.admin.get("/observations")
    assert exported.text == service.admin.get("/stations/sylhet/observations?format=csv").text
    assert len(as_rows(service.admin.get("/observations?from=2020-01-02&to=2020-01-03"))) == 2

    again = upload(service, exported.content)
    assert (again["unchanged"], again["rejected"], again["import_id"]) == (len(days), 0, None)
    upload(service, exported.text.replace("sylhet", "dhaka"))
    assert service.observations("dhaka") == service.observations()


def test_completeness_counts_each_year_from_the_first(service):
    service.post([{"date": "2020-12-31", "rain_mm": 0}, {"date": "2022-06-01", "humidity_pct": 9}])
    service.report(date="2022-06-10", rain_mm=30, rain_days=3)
    years = as_rows(service.admin.get("/stations/sylhet/completeness?format=csv"))
    names = "year", "days", "days_observed", "days_with_weather"
    assert [[int(year[name]) for name in names] for year in years] == [
        *([2020, 366, 1, 0], [2021, 365, 0, 0], [2022, 167, 3, 1])
    ]
    assert ok(service.admin.get("/stations/dhaka/completeness"))["years"] == []
