"""CAP, GeoJSON and PI-XML, as independent readers take them."""

from datetime import datetime
from xml.etree import ElementTree

import capvalidator
import feedparser
import geojson
import pytest
from fewsio.pi import Timeseries

from app.alerts.cap import NAMESPACE
from app.platform.settings import Settings
from tests.helpers import SUNAMGANJ, ok, on_sqlite, refused

pytestmark = on_sqlite

NAME = "=1+1 <b>\"Haor\" & 'beel'</b> ]]> {0} সিলেট"
AUTHORITY = {"cap_sender": "duty@agency.example", "cap_authority": True}


def messages(service):
    """Oldest first, by way of the feed."""
    feed = feedparser.parse(service.anyone.get("/cap/rss.xml").content)
    assert (feed.version, feed.bozo) == ("rss20", False)
    found = [service.anyone.get(entry.link).content for entry in reversed(feed.entries)]
    for message in found:
        result = capvalidator.validate_cap_message(message, strict=False)
        assert result.passed, result.message
    return [ElementTree.fromstring(message) for message in found]


def texts(message, name):
    return [element.text for element in message.iter(f"{{{NAMESPACE}}}{name}")]


def test_an_update_and_a_cancel_name_every_earlier_message(start):
    service = start(**AUTHORITY)
    ok(service.admin.patch("/rules/heavy-rain", json={"lead_days": 0}))
    assert messages(service) == []
    found = []
    for rain_mm in (60, 70, 7):
        service.report("dhaka", date="2022-06-16", rain_mm=rain_mm)
        found += messages(service)
    assert [texts(m, "msgType") + texts(m, "status") for m in found] == [
        [kind, "Actual"] for kind in ("Alert", "Update", "Cancel")
    ]
    names = [",".join(texts(m, n)[0] for n in ("sender", "identifier", "sent")) for m in found]
    assert [texts(m, "references") for m in found] == [[], names[:1], [" ".join(names[:2])]]
    assert texts(found[0], "language") == ["en", "bn"]
    english, bangla = texts(found[0], "description")
    assert ("60 mm fell" in english, "৬০ মিমি" in bangla) == (True, True)
    points = [tuple(map(float, p.split(","))) for p in texts(found[0], "polygon")[0].split()]
    assert points[0] == points[-1]
    assert all(abs(lat - 23.78) < 0.3 and abs(lon - 90.38) < 0.3 for lat, lon in points)
    refused(service.anyone.get(f"/cap/{texts(found[0], 'incidents')[0]}-9.xml"), 404)


def test_it_is_a_draft_until_a_sender_declares_its_authority(start):
    service = start(cap_sender="duty@agency.example", public_url="https://rain.example/api/")
    service.report(date="2022-06-16", rain_mm=60)
    (entry,) = feedparser.parse(service.anyone.get("/cap/rss.xml").content).entries
    assert entry.title.startswith("DRAFT")
    message = service.anyone.get(entry.link.removeprefix("https://rain.example/api")).content
    assert texts(ElementTree.fromstring(message), "status") == ["Draft"]
    for wrong in ({"cap_authority": True}, {"cap_sender": "two words"}):
        with pytest.raises(ValueError, match=r"(?i)cap_sender"):
            Settings(**wrong)


def test_fews_io_reads_the_forecasts(service, tmp_path):
    forecast = service.report(date="2022-06-16", rain_mm=60)["forecast"]
    (path := tmp_path / "rain.xml").write_bytes(
        service.anyone.get("/forecasts?format=pi-xml").content
    )
    read = Timeseries(path, binary=False, pi_validate_times=True)
    assert (read.timezone, read.times[0], len(read.times)) == (0, datetime(2022, 6, 17), 10)
    series = {(id_.location_id, *id_.qualifier_ids): list(values) for id_, values in read.items()}
    assert len(series) == 35 * 12
    amounts = [day["rain_mm"] for day in forecast["days"]]
    assert series["sylhet", "mean"] == [rain["mean"] for rain in amounts]
    assert series["sylhet", "q95"] == [rain["quantiles"]["0.95"] for rain in amounts]


def test_a_name_stays_text_everywhere(service):
    far = {
        "id": "far",
        "name": "Far\uffff",
        "latitude": -16.8,
        "longitude": 179.99,
        "timezone": "UTC",
    }
    for station in (SUNAMGANJ | {"name": NAME}, SUNAMGANJ | far):
        ok(service.admin.post("/stations", json=station | {"rain_day_hour": 0}))
        service.report(station["id"], date="2022-06-16", rain_mm=60)
    service.at("2022-06-16T07:01+06:00")
    assert NAME in [alert["station_name"] for alert in service.alerts(None)]
    areas = {area for message in messages(service) for area in texts(message, "areaDesc")}
    assert areas >= {NAME, "Far\ufffd"}

    points = geojson.loads(service.anyone.get("/forecasts?format=geojson").text)
    assert points.is_valid
    features = {feature["id"]: feature for feature in points["features"]}
    assert features["sunamganj"]["geometry"]["coordinates"] == [91.4, 25.07]
    properties, day = features["sunamganj"]["properties"], service.forecast("sunamganj")["days"][0]
    assert (properties["name"], properties["p_ge_44mm"]) == (NAME, day["exceedance"]["44"])
    assert "200 km" in features["far"]["properties"]["cause"]

    series = ElementTree.fromstring(service.anyone.get("/forecasts?format=pi-xml").content)
    assert NAME in {name.text for name in series.iterfind(".//{*}stationName")}
    for form in ("csv", "totals-csv"):
        assert "=" not in service.anyone.get("/forecasts", params={"format": form}).text
