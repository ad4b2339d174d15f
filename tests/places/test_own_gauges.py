"""Added gauges: their own normals, and reading times with minutes."""

import numpy as np
import pytest

from app.jobs import normals
from app.reports.intake import load_record
from app.science.readings import Readings
from tests.helpers import SUNAMGANJ, ok, on_sqlite, refused, succeeded

WET = SUNAMGANJ | {"rain_day_hour": 6}


def give_record(service, station, years, june_mm):
    """Simulated rain: `june_mm` a day from May to July, and a tenth of that otherwise."""
    days = np.arange(np.datetime64(f"{2022 - years}-01-01"), np.datetime64("2022-01-01"))
    wet_season = np.isin(days.astype("M8[M]").astype(int) % 12, [4, 5, 6])
    rain = np.random.default_rng(0).gamma(0.8, np.where(wet_season, 1, 0.1) * june_mm / 0.8).round()
    rows = [(station, day, "rain_mm", mm) for day, mm in zip(days.tolist(), rain, strict=True)]
    load_record(service.runtime, Readings.from_rows(rows), "simulated")
    normals.fit_if_due(service.runtime)
    service.monitor.finish_due_jobs()


def test_a_gauges_own_record_shapes_its_normals(service):
    ok(service.admin.post("/stations", json=WET))
    sylhets, borrowed = (service.forecast(id_)["days"] for id_ in ("sylhet", "sunamganj"))
    assert borrowed[0]["rain_mm"]["normal"] < 30
    give_record(service, "sunamganj", 30, 82)
    forecast = service.forecast("sunamganj")
    assert forecast["days"][0]["rain_mm"]["normal"] == pytest.approx(82, rel=0.12)
    assert forecast["totals"][-1]["rain_mm"]["quantiles"]["0.5"] == pytest.approx(800, rel=0.15)
    june = ok(service.anyone.get("/stations/sunamganj/dry-days"))["months"][-1]
    assert june["rain_mm"]["normal"] == pytest.approx(30 * 82, rel=0.15)
    assert service.forecast()["days"] == sylhets
    assert not normals.fit_if_due(service.runtime)
    service.post(
        [{"date": f"2022-06-{day:02}", "rain_mm": 70 + day} for day in range(7, 17)], "sunamganj"
    )
    assert not [each for each in service.alerts("ten-day-rain") if each["station"] == "sunamganj"]


@on_sqlite
def test_a_long_record_gives_a_forecast_beyond_the_models_reach(service):
    ok(service.admin.post("/stations", json=WET | {"latitude": 10, "longitude": 76.3}))
    refused(service.anyone.get("/stations/sunamganj/forecast"), 409, "five years")
    give_record(service, "sunamganj", 12, 25)
    day = service.report("sunamganj", date="2022-06-16", rain_mm=90)["forecast"]["days"][0]
    assert day["rain_mm"]["mean"] == day["rain_mm"]["normal"] == pytest.approx(25, rel=0.15)
    assert day["skill"] == 0
    service.monitor.finish_due_jobs()
    assert service.forecast("khulna")["basis"] == "climatology"


@on_sqlite
def test_a_reading_time_has_minutes(service, brishti, tmp_path):
    (path := tmp_path / "india.csv").write_text(
        "name,latitude,longitude,timezone,rain_day_hour\nSohra,25.27,91.73,Asia/Kolkata,08:30\n"
    )
    succeeded(brishti("stations", "import", path))
    service.at("2022-06-16T08:29+05:30")
    reading = {"date": "2022-06-16", "rain_mm": 5}
    refused(service.admin.post("/stations/sohra/observations", json=reading), 422)
    service.at("2022-06-16T08:30+05:30")
    assert (
        service.post(reading, "sohra")["forecast"]["days"][0]["valid_to"]
        == "2022-06-17T08:30:00+05:30"
    )
