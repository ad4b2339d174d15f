import sqlalchemy as sa

from app.keys.access import Role
from app.keys.auth import WRONG_KEYS
from tests.harness.processes import eventually
from tests.helpers import ADMIN_KEY, failed, refused, succeeded

REPORT = {"date": "2022-06-15", "rain_mm": 5}
PATH = "/stations/sylhet/observations"
OPEN = ["/stations", "/stations/sylhet/forecast", "/forecasts", "/healthz", "/readyz", "/docs"]
OPEN += ["/alerts", "/alerts/history", "/cap/rss.xml"]


def test_what_each_role_may_do(service):
    requests = [
        ("GET", PATH, None),
        ("GET", f"{PATH}/2022-06-15/history", None),
        ("GET", "/stations/sylhet/forecast?origin=2022-06-01", None),
        ("POST", PATH, REPORT),
        ("POST", "/observations", [REPORT | {"station": "dhaka"}]),
        ("PATCH", "/stations/sylhet", {}),
        ("POST", "/stations", {}),
    ]
    for key, expected in [
        ({}, [401] * 7),
        ({"Authorization": "Bearer wrong"}, [401] * 7),
        (service.key(Role.READER), [200] * 3 + [403] * 4),
        (service.key(Role.OBSERVER, {"sylhet"}), [200] * 4 + [403] * 3),
        (service.key(Role.REVIEWER), [200] * 5 + [403] * 2),
        (service.key(Role.ADMIN), [200] * 6 + [422]),
    ]:
        answers = [service.anyone.request(m, p, json=body, headers=key) for m, p, body in requests]
        assert [answer.status_code for answer in answers] == expected


def test_warnings_are_read_by_any_key_and_steered_by_an_admins(service):
    reader, reviewer = service.key(Role.READER), service.key(Role.REVIEWER)
    for path in ("/rules", "/reviews", "/events", "/verification"):
        refused(service.anyone.get(path), 401)
        assert service.anyone.get(path, headers=reader).status_code == 200
    for path, methods in service.anyone.get("/openapi.json").json()["paths"].items():
        for method in methods:
            if path.startswith("/webhooks") or (path.startswith("/rules") and method != "get"):
                refused(service.anyone.request(method, path.format(id="x"), headers=reviewer), 403)


def test_a_refused_key_stores_nothing(service):
    both = [REPORT | {"station": name} for name in ("sylhet", "dhaka")]
    observer = service.key(Role.OBSERVER, {"sylhet"})
    refused(service.anyone.post("/observations", json=both, headers=observer), 403, "dhaka")
    elsewhere = service.anyone.post("/stations/dhaka/observations", json=REPORT, headers=observer)
    refused(elsewhere, 403, "dhaka")
    for header in (b"Bearer wrong", b"Bearer", b"Basic !!!", b"Basic /w==", b"Bearer \xff", b"x"):
        wrong = service.anyone.post(PATH, json=REPORT, headers={"Authorization": header})
        refused(wrong, 401)
        assert "Bearer" in wrong.headers["www-authenticate"]
    assert service.observations() == service.observations("dhaka") == []


def test_a_basic_password_works_but_not_from_another_sites_page(service):
    basic = ("anyone", ADMIN_KEY)
    forged = service.anyone.post(PATH, json=REPORT, auth=basic, headers={"Origin": "null"})
    refused(forged, 403, "another site")
    assert service.anyone.post(PATH, json=REPORT, auth=basic).json()["stored"] == 1


def test_wrong_keys_are_limited_and_right_ones_are_not(service):
    for _ in range(WRONG_KEYS.amount):
        refused(service.anyone.get(PATH, auth=("", "wrong")), 401)
    limited = service.anyone.get(PATH, auth=("", "wrong"))
    refused(limited, 429)
    assert limited.headers["retry-after"]
    assert service.report(**REPORT)["stored"] == 1
    assert service.forecast()


def test_one_setting_closes_the_open_routes(start, brishti):
    public, private = start(), start(private=True)
    reader = private.key(Role.READER)
    for path in (*OPEN, "/openapi.json"):
        assert public.anyone.get(path).status_code == 200
        refused(private.anyone.get(path), 401)
        assert private.anyone.get(path, headers=reader).status_code == 200
    succeeded(brishti("keys", "revoke", 1))
    eventually(lambda: private.anyone.get("/forecasts", headers=reader).status_code == 401)


def test_the_command_line_creates_lists_and_revokes(service, brishti):
    create = "keys", "create", "Sylhet office", "--role", "observer"
    key = succeeded(brishti(*create, "--station", "41891")).strip()
    assert service.anyone.post(PATH, json=REPORT, auth=("", key)).status_code == 200
    assert service.admin.get(f"{PATH}/2022-06-15/history").json()["history"][0]["source"] == (
        "key Sylhet office"
    )
    listing = succeeded(brishti("keys", "list"))
    assert "Sylhet office (sylhet)" in listing
    with service.runtime.database.read() as connection:
        stored = str(connection.execute(sa.text("SELECT * FROM api_keys")).all())
    assert key[-20:] not in stored + listing

    succeeded(brishti("keys", "revoke", 1))
    refused(service.anyone.post(PATH, json=REPORT, auth=("", key)), 401, "revoked")
    failed(brishti("keys", "revoke", 2), "no key has the id 2")
    failed(brishti(*create), "--station")
    failed(brishti(*create, "--station", "atlantis"), "atlantis")
