"""Each publisher's layout, with made-up values."""

import csv
import gzip
import io
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidError, TooLargeError
from app.imports.readers import sources
from app.imports.readers.files import read_files
from app.imports.readers.options import ReadOptions
from app.imports.readers.register import read_register
from app.science.stations import Register
from tests import layouts
from tests.helpers import REGISTER, moment, station

NOW = moment("2024-07-01T07:00+06:00")
DHAKA = {"station": "dhaka"}
TESTVILLE = station(id="testville", timezone="Australia/Melbourne", aliases=["1"])
KNOWN = Register([*REGISTER, TESTVILLE])
DAYS = ",".join(map(str, range(1, 32)))

MODELS = layouts.power, layouts.open_meteo, layouts.meteostat
NO_OPTIONS = {}
WRITERS = {
    **dict.fromkeys(
        (layouts.plain, layouts.stacked, layouts.by_station, layouts.delivery), NO_OPTIONS
    ),
    **dict.fromkeys((layouts.gsod, layouts.bom_rainfall, layouts.bom_weather), NO_OPTIONS),
    layouts.climate_data_online: {"units": "imperial"},
    **dict.fromkeys((layouts.dly, layouts.meteostat, layouts.power, layouts.open_meteo), DHAKA),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, **options):
        path = tmp_path_factory.getbasetemp() / "layout"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_files([path], KNOWN, NOW, ReadOptions(**options))

    return read


def values(archive):
    return {(str(day), name): value for _, day, name, value in archive.readings.rows()}


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))


def with_semicolons(text):
    def cell(text):
        return text.replace(".", ",") if text.replace(".", "").isdigit() else text

    csv.writer(out := io.StringIO(), delimiter=";").writerows(map(cell, r) for r in rows_of(text))
    return out.getvalue().encode("cp1252")


def in_excel(text):
    def cell(text):
        return float(text) if text.replace(".", "").isdigit() else text

    return layouts.workbook(Sheet1=[[*map(cell, row)] for row in rows_of(text)])


ANY_TEXT = [str.encode, lambda t: t.encode("utf-16"), lambda t: gzip.compress(t.encode())]
TABLES = [with_semicolons, in_excel, str.upper, lambda t: "A title\n\n" + t.replace("\n", "\r\n\n")]


@pytest.mark.parametrize("write", WRITERS)
@settings(max_examples=25)
@given(
    st.dictionaries(
        st.dates(date(1950, 1, 1), date(2024, 6, 1)), st.integers(0, 9000), min_size=1, max_size=9
    ),
    st.data(),
)
def test_each_layout_reads_back_however_it_is_saved(read, write, tenths, data):
    save = data.draw(st.sampled_from(ANY_TEXT + TABLES * (write is not layouts.dly)))
    archive = read(save(write(tenths)), **WRITERS[write])
    rain = {day: value for (day, name), value in values(archive).items() if name == "rain_mm"}
    assert rain == {str(day): x / 10 for day, x in tenths.items()}
    assert archive.set_aside == []
    modelled = {day for day, name in values(archive) if name == "modelled"}
    assert modelled == (set(rain) if write in MODELS else set())


def test_gsod_has_its_own_units_days_and_marks(read):
    header = "STATION,DATE,NAME,TEMP,STP,WDSP,VISIB,PRCP,PRCP_ATTRIBUTES,FRSHTT\n"
    rows = [
        "2023-08-01,X,86.0,003.5,10.0,2.0,4.00,G,010000",
        "2023-08-02,X,9999.9,999.9,999.9,999.9,99.99, ,010000",
        "2023-08-03,X,9999.9,999.9,999.9,999.9,99.99, ,000000",
        "2023-08-04,X,9999.9,987.0,999.9,999.9,0.00,I,000000",
        "2023-08-05,X,9999.9,999.9,999.9,999.9,0.00,G,000000",
    ]
    assert values(read(header + "".join(f"41992099999,{row}\n" for row in rows))) == {
        ("2023-08-01", "temp_mean_c"): 30,
        ("2023-08-01", "station_pressure_hpa"): 1003.5,
        ("2023-08-01", "wind_speed_ms"): 5.1,
        ("2023-08-01", "visibility_km"): 3.2,
        ("2023-08-02", "rain_mm"): 101.6,
        ("2023-08-03", "rained"): 1,
        ("2023-08-04", "station_pressure_hpa"): 987,
        ("2023-08-06", "rain_mm"): 0,
    }


def test_noaas_files_serve_as_a_register(tmp_path):
    for year, latitude in ((2022, 24.1), (2023, 24.2)):
        rows = (f'1234099999,{year}-01-0{n},{latitude},46.7,"OASIS, SA",0\n' for n in (1, 2))
        header = "STATION,DATE,LATITUDE,LONGITUDE,NAME,PRCP\n"
        (tmp_path / f"{year}.csv").write_text(header + "".join(rows))
    (oasis,) = read_register(tmp_path, "Asia/Riyadh", 3)
    assert (oasis.id, oasis.name, oasis.latitude) == ("1234099999", "OASIS, SA", 24.2)


def test_ghcn_keeps_traces_and_totals_and_drops_what_failed_its_checks(read):
    def line(element, *cells):
        return f"XX000000001199002{element}{''.join(cells)}{'-9999   ' * (31 - len(cells))}\n"

    content = line("PRCP", "   42  Z", "    0T Z", "    0P Z", " 9000 XZ") + line(
        "TMAX", "  -55  Z"
    )
    content += line("MDPR", *["-9999   "] * 6, "  300  Z") + line(
        "DAPR", *["-9999   "] * 6, "    3  Z"
    )
    archive = read(content, **DHAKA)
    assert values(archive) == {
        ("1990-02-01", "rain_mm"): 4.2,
        ("1990-02-01", "temp_max_c"): -5.5,
        ("1990-02-02", "rain_mm"): 0,
        ("1990-02-02", "trace"): 1,
        ("1990-02-07", "rain_mm"): 30,
        ("1990-02-07", "rain_days"): 3,
    }
    assert "quality check X" in archive.set_aside[0].cause


def test_the_bureaus_total_keeps_its_days(read):
    content = layouts.bom_rainfall({date(1990, 1, 6): 282}).replace(",1,Y", ",2,Y")
    assert values(read(content)) == {
        ("1990-01-06", "rain_mm"): 28.2,
        ("1990-01-06", "rain_days"): 2,
    }


def test_a_delivery_is_named_by_its_subject_and_its_faults_are_listed(read):
    tenths = {date(1990, 1, n): 200 + n for n in range(1, 31)} | {date(1990, 1, 31): 0}
    content = layouts.delivery(tenths, "Daily Maximum Temperature(°C)")
    archive = read(content + "Dhaka,1990,1,33.3\nAtlantis,1990,1,20\n")
    assert values(archive) == {
        (f"1990-01-{n:02}", "temp_max_c"): (200 + n) / 10 for n in range(2, 31)
    }
    causes = " ".join(map(str, archive.set_aside))
    for words in (
        ":6: temp_max_c: 0 lies far below",
        ":7: temp_max_c: dhaka has diff",
        "'Atlantis'",
    ):
        assert words in causes


def test_a_split_cell_is_mended_and_a_monsoon_of_zeros_is_a_gap(read):
    wet = "".join(f"Dhaka,{year},7,80,45\n" for year in range(1952, 1958))
    content = f"Station,Year,Month,{DAYS}\nDhaka,1951,9,3,214 2,12.0,5\n{wet}"
    archive = read(
        content + f"Dhaka,1958,7{',0' * 31}\nDhaka,1958,12{',0' * 31}\n", variable="rain_mm"
    )
    found = values(archive)
    assert [found[f"1951-09-0{n}", "rain_mm"] for n in range(1, 5)] == [3, 214, 212, 5]
    assert ("1958-07-01", "rain_mm") not in found
    assert found["1958-12-01", "rain_mm"] == 0
    assert [(note.line, note.outcome) for note in archive.set_aside] == [(9, "flagged")]


def test_a_workbook_may_have_a_sheet_for_each_station(read):
    days = [("Date", "Rainfall (in)"), (date(2024, 6, 2), 1.125)]
    archive = read(layouts.workbook(Notes=[["By the river"]], Bogra=days, Sylhet=days))
    expected = [(id_, date(2024, 6, 2), "rain_mm", 28.6) for id_ in ("bogura", "sylhet")]
    assert list(archive.readings.rows()) == expected
    assert "layout[Notes]" in " ".join(archive.remarks())


RAIN = {date(2024, 6, 2): 555}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (layouts.climate_data_online(RAIN), "--units"),
        (layouts.meteostat(RAIN), "--station"),
        (layouts.dly(RAIN).replace("41923", "49999"), "unknown station 'BGM00049999'"),
        (layouts.delivery(RAIN, "Data"), "--variable"),
        (layouts.delivery(RAIN, "Daily Total Rainfall"), "--units"),
        ("STATION,NAME,DATE,PRCP\nX,DHAKA,2020-01,55.5\n", "months, not days"),
        ("Station,Year,Month,Rainfall\nDhaka,2020,1,55\n", "months, not days"),
        ("time,rain_sum (mm)\n2024-06-02T00:00,1\n2024-06-02T01:00,1\n", "hours, not days"),
        (gzip.compress(layouts.plain(RAIN).encode())[:-9], "cut short"),
        (layouts.workbook(Sheet1=[["date"]])[:-200], "cut short"),
        (gzip.compress(b""), "empty"),
    ],
)
def test_what_a_file_does_not_settle_is_asked_for(read, content, cause):
    with pytest.raises(InvalidError, match=cause):
        read(content)


def test_a_file_that_swells_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_MB", 1)
    for packed in (gzip.compress(b"0" * 2**21), layouts.workbook(Sheet1=[["x" * 30_000]] * 40)):
        assert len(packed) < 10**5
        with pytest.raises(TooLargeError, match="1 MB once unpacked"):
            read(packed)
