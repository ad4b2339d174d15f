"""The console in headless Chromium, which must log no error and ask no other host."""

import shutil
from datetime import date

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests import layouts
from tests.helpers import ADMIN_KEY, SUNAMGANJ, known, ok, on_sqlite

pytestmark = on_sqlite

PHONE, DESKTOP = 360, 1280
PAGES = (
    *("/", "/?day=4&show=heavy", "/console/stations/sylhet", "/console/reviews", "/console/data"),
    *("/console/data/sylhet/2022-06-16", "/console/files", "/console/skill", "/console/sign-in"),
)


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(params=[PHONE, DESKTOP], ids=["phone", "desktop"])
def page(request, chromium, service):
    url, troubles = str(service.anyone.base_url), []
    with chromium.new_context(
        base_url=url, viewport={"width": request.param, "height": 740}
    ) as own:
        page = own.new_page()
        page.on("console", lambda said: said.type == "error" and troubles.append(said.text))
        page.on("pageerror", troubles.append)
        page.on("request", lambda sent: sent.url.startswith(url) or troubles.append(sent.url))
        page.goto("/console/data")
        page.get_by_label("Key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.wait_for_url("/console/data")
        yield page
    # The browser logs a refused form's status, as it should.
    assert [trouble for trouble in troubles if "status of 422" not in str(trouble)] == []


def check(page):
    found = Axe().run(page).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] != "minor"] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def cell(page, station, field="Rain, mm"):
    return page.get_by_role("textbox", name=f"{station} {field}")


def paste(field, text):
    field.evaluate(
        """(field, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
        }""",
        text,
    )


def test_every_page_is_accessible_when_empty_and_when_full(page, service, monsoon):
    for path in PAGES[:1] + PAGES[2:4]:
        page.goto(path)
        check(page)
    service.at("2022-06-15T07:00+06:00")
    service.at("2022-06-16T07:00+06:00")
    service.report_all(known(monsoon, "2022-06-16", "2022-06-15"))
    service.report(date="2022-06-16", rain_mm=900)
    for path in PAGES:
        page.goto(path)
        check(page)


def test_reports_are_typed_pasted_and_confirmed(page, service):
    cell(page, "Ambagan").fill("12,5")
    page.keyboard.press("Enter")
    page.keyboard.type("T")
    paste(cell(page, "Bhola"), "0\r\n\r\n7\r\n")
    paste(cell(page, "Dhaka"), "Station\tRain\nSYLHET\t900\nAtlantis\t3\nComilla\tlots\n")
    expect(page.locator("[data-said]")).to_contain_text("Not pasted: Station Rain; Atlantis 3")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Cumilla, Rain, mm: “lots” is not a number")
    check(page)
    cell(page, "Cumilla").fill("")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Sylhet, Rain, mm")
    check(page)
    assert service.observations("ambagan") == []

    page.get_by_label("Yes, 900 is right").check()
    page.get_by_role("button", name="Save").first.click()
    expect(page.get_by_text("Stations changed: 5")).to_be_visible()
    expect(page.get_by_text("No rain report from 30 of 35")).to_be_visible()
    expected = {"ambagan": [12.5], "barishal": [0], "bhola": [0], "bogura": [], "chandpur": [7]}
    for id_, amounts in (expected | {"sylhet": [900], "cumilla": [], "dhaka": []}).items():
        assert [day["rain_mm"] for day in service.observations(id_)] == amounts
    assert service.observations("barishal")[0]["trace"]


def test_an_upload_shows_its_report_before_it_stores(page, service):
    content = layouts.meteostat({date(2022, 6, 14): 50, date(2022, 6, 15): -70}).encode()
    page.get_by_role("link", name="Files").click()
    page.locator("#file").set_input_files(
        {"name": "<b>.csv", "mimeType": "text/csv", "buffer": content}
    )
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("alert")).to_contain_text("Station: <b>.csv: no station column")
    page.locator("#station").select_option("sylhet")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_text("-7 is outside 0 to 2000")).to_be_visible()
    check(page)
    assert service.observations() == []
    page.get_by_role("button", name="Store it").click()
    expect(page.get_by_text("The import was stored")).to_be_visible()
    assert service.observations() == [{"date": "2022-06-14", "rain_mm": 5, "modelled": True}]
    page.locator("summary", has_text="Undo").click()
    page.get_by_role("button", name="Yes, remove its values").click()
    expect(page.get_by_text("The import was undone")).to_be_visible()
    assert service.observations() == []


def test_a_forecast_is_reviewed_in_either_language(page, service):
    markup = '<img src=x onerror="alert(1)">'
    ok(service.admin.post("/stations", json=SUNAMGANJ | {"name": markup, "rain_day_hour": 6}))
    ids = [station["id"] for station in ok(service.anyone.get("/stations"))["stations"]]
    days = [{"station": id_, "date": "2022-06-16", "rain_mm": 85} for id_ in ids]
    ok(service.admin.post("/observations", json=days))
    page.get_by_role("link", name="Review", exact=True).click()
    card = page.get_by_role("article").filter(has_text=markup)
    card.get_by_label("Reason").fill(f"</textarea>{markup}")
    card.get_by_text("Override").click()
    card.get_by_role("button", name="Heavy").click()
    expect(page.get_by_role("cell", name=f"</textarea>{markup}")).to_be_visible()
    assert service.forecast("sunamganj")["days"][0]["review"]["class"] == "heavy"

    page.get_by_role("link", name="বাংলা").click()
    page.get_by_role("article").filter(has_text="সিলেট").get_by_role(
        "button", name="নিশ্চিত"
    ).click()
    expect(page.get_by_text("সিদ্ধান্তটি সংরক্ষিত হয়েছে")).to_be_visible()
    assert service.forecast()["days"][0]["review"]["decision"] == "confirmed"
    for path in ("/", "/console/stations/sunamganj", "/console/data"):
        page.goto(path)
        expect(page.locator("html")).to_have_attribute("lang", "bn")
        expect(page.locator("main")).to_contain_text(markup)
        expect(page.locator("main img")).to_have_count(0)
    check(page)


def test_an_open_overview_keeps_itself_fresh(page, service):
    page.clock.install()
    page.goto("/")
    expect(page.get_by_text("No station has reported")).to_be_visible()
    service.report(date="2022-06-16", rain_mm=60)
    page.clock.fast_forward("01:01")
    expect(page.get_by_text("60 mm fell")).to_be_visible()
    page.get_by_label("Find a station").fill("sylh")
    expect(page.locator(".stations tbody tr:visible")).to_have_count(1)
    page.evaluate("window.fetch = async () => new Response('', {status: 503}); 0")
    page.clock.fast_forward("01:01")
    expect(page.get_by_text("this page may be out of date")).to_be_visible()
