from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidError, TooLargeError
from app.imports.readers import sources
from app.imports.readers.files import read_files
from app.imports.readers.options import ReadOptions
from app.imports.readers.register import read_register
from tests.helpers import REGISTER, moment

NOW = moment("2024-07-01T07:00+06:00")
HEADER = "station,date,rain_mm,humidity_pct\n"
CLEAN = HEADER + "sylhet,2024-06-02,55.5,96\ncoxs-bazar,2024-06-17,0,\n"
VALUES = {
    ("sylhet", date(2024, 6, 2), "rain_mm", 55.5),
    ("sylhet", date(2024, 6, 2), "humidity_pct", 96),
    ("coxs-bazar", date(2024, 6, 17), "rain_mm", 0),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(content, name="days.csv"):
        path = tmp_path_factory.getbasetemp() / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture(scope="module")
def read(saved):
    return lambda content, **options: read_files(
        [saved(content)], REGISTER, NOW, ReadOptions(**options)
    )


def dated(first, second):
    return CLEAN.replace("2024-06-02", first).replace("2024-06-17", second)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("55.5", '"55,5"'),
        CLEAN.replace("55.5", "৫৫.৫"),
        CLEAN.replace("0,\n", "0\n"),
        CLEAN.replace("0,\n", "0,NA\n"),
        CLEAN.replace("rain_mm", "Rain (mm)"),
        CLEAN.replace("sylhet", "41891"),
        CLEAN.replace("sylhet", "41891.0"),
        CLEAN.replace("coxs-bazar", "Cox\u2019s Bazar").encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN + "sylhet,2024-06-02,55.5,96\n",
        "Daily rain, by date\nDate,1 July 2024\n\n" + CLEAN,
        dated("02/06/2024", "17/06/2024"),
        dated("6/2/2024", "6/17/2024"),
        dated("2-Jun-2024", '"June 17th, 2024"'),
        dated("02/06/24", "17/06/24"),
        dated("2-Jun-24", "17-Jun-24"),
        dated("45445", "45460"),
        dated("2024154", "2024-169"),
        dated("2024-06-02 06:00", "2024-06-17T00:00:00Z").replace("date", "DateTime"),
        CLEAN.replace("55.5", "55.5 mm").replace(",0,", ",Nil,"),
        CLEAN.replace("55.5", "5.55cm"),
        dated("20240602", "2024/6/17 00:00:00"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_values(read, content):
    reading = read(content)
    assert set(reading.readings.rows()) == VALUES
    assert reading.set_aside == []


@given(
    st.dictionaries(st.dates(date(1900, 1, 1), date(2024, 6, 1)), st.integers(0, 9000), min_size=1),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("|", ",")]),
    st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d %b %Y"]),
    st.sampled_from(["utf-8", "utf-16", "cp1252"]),
)
def test_what_is_written_is_read_back(read, tenths, marks, spelling, encoding):
    separator, point = marks
    rows = [(f"{day:{spelling}}", f"{x / 10}".replace(".", point)) for day, x in tenths.items()]
    text = "\n".join(map(separator.join, [("date", "rain_mm"), *rows]))
    reading = read(text.encode(encoding), station="dhaka", date_order="dmy")
    assert {row[1]: row[3] for row in reading.readings.rows()} == {
        day: x / 10 for day, x in tenths.items()
    }


@pytest.mark.parametrize("index", ["", ","])
def test_the_layout_of_bmds_compiled_record(read, index):
    header = f"{index}Station,Year,Month,Day,Rainfall,Sunshine,Humidity,Temperature\n"
    reading = read(f"{header}{index and '7,'}Bogra,2001,2,3,4.0,5.5,81.0,22.5\n")
    assert {row[:2] for row in reading.readings.rows()} == {("bogura", date(2001, 2, 3))}
    assert {name: value for *_, name, value in reading.readings.rows()} == {
        "rain_mm": 4,
        "sunshine_h": 5.5,
        "humidity_pct": 81,
        "temp_mean_c": 22.5,
    }


@pytest.mark.parametrize(
    ("other", "pressure", "expected"),
    [
        ("999.5", "1,002", 1002),
        ("999.5", "1,002.5", 1002.5),
        ("999,5", "1.002", 1002),
        ("999,5", "1 002,5", 1002.5),
        ("999", "1,002", None),
    ],
)
def test_the_files_decimal_mark_settles_thousands(read, other, pressure, expected):
    rows = f"dhaka;2024-06-01;{other}\ndhaka;2024-06-02;{pressure}\n"
    reading = read(f"station;date;pressure_hpa\n{rows}")
    assert reading.readings.value[1:].tolist() == ([expected] if expected else [])
    assert expected or "thousands or a decimal" in reading.set_aside[0].cause


def test_a_trace_is_kept_as_one(read):
    rows = read(HEADER + "dhaka,2024-06-03,T,\n").readings.rows()
    assert {row[2:] for row in rows} == {("rain_mm", 0), ("trace", 1)}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("dhaka,2024-06-03,-999,\n", "rain_mm: -999 is outside 0 to 2000"),
        ("dhaka,2024-06-03,999.9,\n", "mark for a missing value"),
        ("dhaka,2024-06-03,,101\n", "humidity_pct: 101 is outside"),
        ("dhaka,2024-06-03,inf,\n", "'inf' is not a number"),
        ("dhaka,2024-06-03,1_0,\n", "'1_0' is not a number"),
        ("dhaka,2024-06-03,5,5,80\n", "5 cells under 4 columns"),
        ("dhaka,2024-06-03,5", "stops in the middle"),
        ("dhaka,2023-02-29,5,\n", "'2023-02-29' is not a date"),
        ("dhaka,2024-06-03 25:00,5,\n", "is not a date"),
        ("dhaka,2024-07-02,5,\n", "future"),
        (",2024-06-03,5,\n", "no station"),
        ("Atlantis,2024-06-03,5,\n", "unknown station 'Atlantis'"),
        ("Total,,55.5,\n", "is not a date"),
    ],
)
def test_an_impossible_cell_is_set_aside_with_its_line(read, row, cause):
    reading = read(CLEAN + row)
    assert set(reading.readings.rows()) == VALUES
    (cell,) = reading.set_aside
    assert str(cell).startswith("days.csv:4: ")
    assert cause in str(cell)


def test_a_total_goes_with_its_unreadable_span(read):
    reading = read("station,date,rain_mm,rain_days\ndhaka,2024-06-03,80,3?\ndhaka,2024-06-04,1,\n")
    assert [row[3] for row in reading.readings.rows()] == [1]


def test_files_that_disagree_lose_both_values(saved):
    paths = [saved(CLEAN), saved(HEADER + "Sylhet,2024-06-02,5.5,96\n", "more.csv")]
    reading = read_files(paths, REGISTER, NOW)
    assert set(reading.readings.rows()) == {row for row in VALUES if row[3] != 55.5}
    assert [cell.file for cell in reading.set_aside] == ["days.csv", "more.csv"]


def test_unread_columns_are_named(read):
    assert read(CLEAN.replace("humidity_pct", "humidty_pct")).unused_columns == ["humidty_pct"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (bytes(range(256)), "not a text file"),
        (HEADER, "holds no values"),
        ("a,b\n1,2\n", "no header"),
        (HEADER + "Atlantis,2024-06-03,1,\n", "unknown station 'Atlantis'"),
        (CLEAN.replace("rain_mm", "Rainfall"), "'Rainfall' does not say its unit; give --units"),
        (CLEAN.replace("rain_mm", "rain_3h"), "no rain was read, and 'rain_3h' may be"),
        (CLEAN.replace("humidity_pct", "Rain mm"), "both give rain_mm"),
        (CLEAN.replace("55.5", '"55.5'), "line 2: a quote is left open"),
        (dated("02/06/2024", "03/06/2024"), "--date-order"),
        (dated("13/06/2024", "06/14/2024"), "--date-order"),
        ("date,rain_mm\n2024-06-02,1\n", "--station"),
        (HEADER + "dhaka,2024-06-03,-1,\n", "no value can be used"),
        (HEADER + "dhaka,2024-06-03,wet,90\n", "none of its rain can be used"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, cause):
    with pytest.raises(InvalidError, match=cause):
        read(content)


def test_the_station_option_must_agree_with_the_file(read):
    with pytest.raises(InvalidError, match="has rows for coxs-bazar"):
        read(CLEAN, station="sylhet")


def test_the_station_option_names_a_lone_unknown_station_above_a_total(read):
    content = HEADER + "Old gauge,2024-06-03,5,\nTotal,,5,\n"
    assert read(content, station="feni").readings.station_ids() == ["feni"]


def test_a_file_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_MB", 1)
    with pytest.raises(TooLargeError, match="larger than 1 MB"):
        read(CLEAN * 20_000)


def test_a_register_takes_its_calendar_from_options(saved):
    path = saved("Gauges\nName;Latitude;Longitude\nLalakhal's Ghât;25,107;92,18\n".encode("cp1252"))
    (station,) = read_register(path, "Asia/Dhaka", 9)
    assert (station.id, station.name) == ("lalakhals-ghat", "Lalakhal's Ghât")
    assert (station.latitude, station.rain_day_hour) == (25.107, 9)


def test_a_known_station_keeps_what_its_row_leaves_out(saved):
    (station,) = read_register(saved("id,lat,lon\n41883.0,24.9,89.4\n"), known=REGISTER)
    moved = {"latitude": 24.9, "longitude": 89.4}
    assert station == REGISTER.find("bogura").model_copy(update=moved)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a,25,92,,6", "line 2: timezone: missing; add the column, or give --timezone"),
        ("a,25,92,Asia/Dhaka,", "--rain-day-hour"),
        ("a,25,92,Dhaka,6", "not an IANA time zone"),
        ("a,92,25,Asia/Dhaka,6", "latitude"),
        ("a,25,92,Asia/Dhaka,6.5", "rain_day_hour"),
        ("a,25,92,Asia/Dhaka,6\nA,24,92,Asia/Dhaka,6", "would name two stations"),
    ],
)
def test_a_bad_register_names_the_cause(saved, rows, cause):
    with pytest.raises(InvalidError, match=cause):
        read_register(saved(f"id,latitude,longitude,timezone,rain_day_hour\n{rows}\n"))
