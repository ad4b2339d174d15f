"""Simulated wet spells and added gauges, for tests of warnings. The day is 16 June 2022."""

import random
from datetime import date, timedelta

from tests.helpers import STATIONS, ok

TODAY, TOMORROW = "2022-06-16", "2022-06-17"
BY_ID = {station.id: station for station in STATIONS}


def day(back):
    return str(date.fromisoformat(TODAY) - timedelta(back))


def post(service, reports):
    return ok(service.admin.post("/observations", json=reports))


def network_day(rain_mm, *, but=(), on=TODAY):
    """Every BMD station reports about so much. No two days repeat, which a check would flag."""
    draw = random.Random(on)
    return [
        {"station": id_, "date": on, "rain_mm": round(rain_mm * draw.uniform(0.8, 1.2))}
        for id_ in BY_ID
        if id_ not in but
    ]


def wet_spell(rain_mm=90, *, silent=()):
    """A week of rain everywhere, of which the `silent` stations miss the last two days."""
    return [
        report
        for back in range(7)
        for report in network_day(rain_mm, but=silent if back < 2 else (), on=day(back))
    ]


def gauges_near(station_id, count, hour, *, degrees=1.0, prefix="gauge"):
    draw, centre = random.Random(count), BY_ID[station_id]
    return [
        {
            "id": f"{prefix}-{number}",
            "name": f"{prefix} number {number}",
            "latitude": round(centre.latitude + draw.uniform(-degrees, degrees), 3),
            "longitude": round(centre.longitude + draw.uniform(-degrees, degrees), 3),
            "timezone": "Asia/Dhaka",
            "rain_day_hour": hour,
        }
        for number in range(count)
    ]


def register(brishti, folder, gauges):
    lines = [",".join(gauges[0]), *(",".join(map(str, gauge.values())) for gauge in gauges)]
    (path := folder / "gauges.csv").write_text("\n".join(lines))
    result = brishti("stations", "import", path)
    assert result.returncode == 0, result.stderr


def alert_at(service, station_id, rule="heavy-rain"):
    return next((a for a in service.alerts(rule) if a["station"] == station_id), None)


def judge(service, station_id, verdict, on=TODAY, **more):
    body = {"date": on, "field": "rain_mm", "verdict": verdict} | more
    return service.admin.post(f"/stations/{station_id}/verdicts", json=body)


def upload(service, text, **options):
    return ok(service.admin.post("/observations", content=text, params=options))


def values(service, station_id="sylhet"):
    """The days' values, without their dates or what was corrected to missing."""
    return [
        {name: value for name, value in each.items() if name != "date" and value is not None}
        for each in service.observations(station_id)
    ]
