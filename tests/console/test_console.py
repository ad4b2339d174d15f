"""The console without scripts: its cookies, its forms and its languages."""

import re
from string import Formatter

from babel.messages.extract import extract_from_dir

from app.console.language import LANGUAGES
from app.console.maps import Map
from app.console.pages import TEMPLATES
from app.keys import queries as key_queries
from tests.helpers import ADMIN_KEY, SUNAMGANJ, ok, on_sqlite, refused, station

GRID = "/console/data?date=2022-06-16"


def token(client):
    return {"csrf_token": re.search(r'name="csrf_token" value="(.+?)"', client.get("/").text)[1]}


def send(client, path, fields):
    return client.post(path, data=token(client) | fields)


def test_a_session_holds_on_any_replica_until_it_ends(start, visitor, clock):
    service, other = start(), start()
    admin, reader, leaving = (
        visitor(service),
        visitor(service, service.key("reader")),
        visitor(service),
    )

    def signed_in(client, at=other):
        cookie = {"Cookie": f"brishti_session={client.cookies['brishti_session']}"}
        return at.anyone.get("/console/skill", headers=cookie).status_code == 200

    assert signed_in(admin)
    assert not signed_in(admin, start(admin_key="another-admin-key"))
    refused(admin.get("/reviews"), 401)
    kept = leaving.cookies["brishti_session"]
    send(leaving, "/console/sign-out", {})
    leaving.cookies["brishti_session"] = kept
    assert not signed_in(leaving)
    assert signed_in(reader)
    with service.runtime.database.write() as connection:
        key_queries.revoke(connection, key_queries.entries(connection)[0].id, clock())
    assert not signed_in(reader)
    clock.set("2022-06-17T00:00+06:00")
    assert not signed_in(admin)


@on_sqlite
def test_the_cookie_is_guarded_and_leads_nowhere_else(service):
    def sign_in(then, **headers):
        form = {"key": ADMIN_KEY, "next": then}
        return service.anyone.post("/console/sign-in", data=form, headers=headers)

    answer = sign_in("/console/data?date=2022-06-15", **{"X-Forwarded-Proto": "https"})
    assert answer.headers["location"] == "/console/data?date=2022-06-15"
    assert ADMIN_KEY not in answer.headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(answer.headers["set-cookie"].split("; "))
    for elsewhere in ("//example.org", "/\\example.org", "https://example.org", "/\r\nX: 1"):
        assert sign_in(elsewhere).headers["location"] == "/"
    wrong = service.anyone.post("/console/sign-in", data={"key": "wrong"})
    assert (wrong.status_code, "set-cookie" in wrong.headers) == (401, False)
    assert "default-src 'none'" in wrong.headers["content-security-policy"]


@on_sqlite
def test_forms_need_their_token_their_site_and_their_role(service, visitor):
    admin, report = visitor(service), {"sylhet:rain_mm": "5"}
    observer, reader = (
        visitor(service, service.key(*k)) for k in (("observer", {"dhaka"}), ("reader",))
    )
    upload = {"file": ("a.csv", "station,date,rain_mm\nsylhet,2022-06-16,5\n")}
    for answer in (
        admin.post(GRID, data=report),
        admin.post(GRID, data=report | token(reader)),
        admin.post(GRID, data=report | token(admin), headers={"Origin": "https://example.org"}),
        admin.post(GRID, data=report | token(admin), headers={"Sec-Fetch-Site": "same-site"}),
        admin.post("/console/files", files=upload),
        observer.post("/console/files", files=upload, data=token(observer)),
        send(observer, GRID, report),
        send(observer, "/console/data/sylhet/2022-06-16", {"field": "rain_mm"}),
        send(observer, "/console/reviews/dhaka/2022-06-17", {"choice": "confirmed"}),
        send(reader, GRID, report),
    ):
        assert answer.status_code == 403
    unchecked = admin.post("/console/files", files=upload, data=token(admin) | {"store": "yes"})
    assert "Dry run" in unchecked.text
    assert service.observations() == []


@on_sqlite
def test_open_pages_show_no_readings_and_a_private_service_shows_nothing(start, visitor):
    service, private = start(), start(private=True)
    service.report(date="2022-06-10", rain_mm=31.75)
    assert "31.75" in visitor(service).get("/console/stations/sylhet").text
    assert "31.75" not in (page := visitor(service, None).get("/console/stations/Sylhet")).text
    assert page.status_code == 200
    for at, paths in (
        (
            service,
            ["/console/data", "/console/files", "/console/observations.csv", "/console/reviews"],
        ),
        (private, ["/", "/console/stations/sylhet", "/console/nothing", "/console/skill"]),
    ):
        for path in paths:
            refused(at.anyone.get(path), 401)
            assert "Key" in visitor(at, None).get(path, follow_redirects=True).text
    assert visitor(private).get("/").status_code == 200
    assert visitor(service, None).get("/console/stations/atlantis").status_code == 404


def test_a_blank_erases_nothing_and_an_old_form_undoes_nothing(service, visitor):
    admin = visitor(service)
    service.report(date="2022-06-16", trace=True, humidity_pct=80)
    assert 'name="was:sylhet:rain_mm" value="T"' in admin.get(GRID).text
    shown = {"was:sylhet:rain_mm": "T", "was:sylhet:humidity_pct": "70"}
    send(admin, GRID, shown | {"sylhet:rain_mm": "", "sylhet:humidity_pct": "70"})
    assert service.observations() == [{"date": "2022-06-16", "trace": True, "humidity_pct": 80}]

    typed = shown | {"sylhet:rain_mm": "০", "sylhet:humidity_pct": "75"}  # noqa: RUF001
    assert "it was changed to 80 meanwhile" in send(admin, GRID, typed).text
    send(admin, GRID, typed | {"yes:sylhet:humidity_pct": "75"})
    stored = {"date": "2022-06-16", "rain_mm": 0, "trace": None, "humidity_pct": 75}
    assert service.observations() == [stored]
    send(admin, "/console/data/sylhet/2022-06-16", {"field": "rain_mm"})
    assert service.observations() == [stored | {"rain_mm": None}]


@on_sqlite
def test_a_form_with_an_error_keeps_what_was_typed(service, visitor):
    admin = visitor(service)
    typed = {"sylhet:rain_mm": "4", "dhaka:humidity_pct": "140", "feni:sunshine_h": '"><b>'}
    answer = send(admin, "/console/data?date=2022-06-17", typed)
    assert answer.status_code == 422
    for words in (
        'value="140"',
        'value="&#34;&gt;&lt;b&gt;"',
        "Dhaka, Humidity, %</a>: must be from 0",
    ):
        assert words in answer.text
    assert "Sylhet, Rain, mm</a>: its hours have not ended" in answer.text
    late = send(
        admin, "/console/reviews/sylhet/2022-06-16", {"choice": "heavy", "reason": "<i>Why"}
    )
    assert late.status_code == 422
    assert "date: the forecast covers" in late.text
    assert "&lt;i&gt;Why</textarea>" in late.text


@on_sqlite
def test_what_was_typed_outlasts_a_lapsed_sign_in(service, visitor):
    admin = visitor(service)
    form, statuses = token(admin) | {"sylhet:rain_mm": "5"}, []
    admin.cookies.clear()
    for _ in range(3):
        answer = admin.post(GRID, data=form)
        statuses.append(answer.status_code)
        form = dict(re.findall(r'<input type="hidden" name="(.+?)" value="(.*?)"', answer.text))
        if answer.status_code == 401:
            admin.post("/console/sign-in", data={"key": ADMIN_KEY})
    assert (statuses, service.observations()[0]["rain_mm"]) == ([401, 403, 303], 5)
    elsewhere = admin.post(GRID, data=token(admin), headers={"Origin": "https://example.org"})
    assert "Send it again" not in elsewhere.text


@on_sqlite
def test_silence_never_reads_as_no_rain(service, visitor):
    service.at("2022-01-10T10:00+06:00")
    assert service.forecast()["days"][0]["intensity"]["class"] == "no_rain"
    page = visitor(service).get("/").text
    assert page.count("Normal only") == 35
    assert "No rain" not in page.partition("<tbody>")[2]
    assert "only the seasonal normal" in visitor(service).get("/console/stations/sylhet").text


@on_sqlite
def test_each_station_has_its_own_hours_and_the_table_sorts(service, visitor):
    ok(service.admin.post("/stations", json=SUNAMGANJ))
    ok(
        service.admin.post(
            "/stations", json=SUNAMGANJ | {"id": "far", "name": "Far", "latitude": 0}
        )
    )
    admin = visitor(service)
    page = admin.get("/?sort=name&order=asc").text
    names = re.findall(r'<th scope="row"><a [^>]+>(.+?)</a>', page)
    assert (names, len(names)) == (sorted(names), 36)
    assert "Sunamganj</a><small>15 Jun 09:00 to 16 Jun 09:00" in page
    assert "15 Jun 09:00 to 16 Jun 09:00" in admin.get(GRID).text
    assert "has no forecast" in admin.get("/console/stations/far").text


def test_a_map_fits_any_network():
    fiji = [
        station(id=f"s{n}", latitude=-17, longitude=lon) for n, lon in enumerate((177.5, -179.5))
    ]
    for stations in (fiji, fiji[:1], [station(latitude=-90), station(id="n", latitude=80)]):
        drawn = Map(stations)
        assert all(0 < x < drawn.width and 0 < y < drawn.height for x, y in drawn.places.values())
        assert drawn.land
    assert Map(fiji).places["s0"][0] < Map(fiji).places["s1"][0]


def test_every_text_has_its_bangla():
    def holes(text):
        return {name for _, name, *_ in Formatter().parse(text) if name}

    kinds, marks = (
        [("**.py", "python"), ("**.html", "jinja2")],
        dict.fromkeys(("_", "say", "marked")),
    )
    texts = {text for _, _, text, *_ in extract_from_dir(TEMPLATES.parent, kinds, keywords=marks)}
    assert len(texts) > 200
    for text in texts:
        assert holes(LANGUAGES["bn"].catalogue[None, text]) == holes(text)
