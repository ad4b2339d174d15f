"""Whatever a table says of its rain is honoured, or stops the import. All values are made up."""

import io
import zipfile
from datetime import date, timedelta

import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from app.errors import InvalidError
from tests import layouts

DAYS = ",".join(map(str, range(1, 32)))
TWO = {"haor 2024-06-13": 12.7, "haor 2024-06-14": 76.2}
HAOR, RAIN = {"station": "haor"}, {"variable": "rain_mm"}


def two_days(header, first, second, start="2024-06-13,", then="2024-06-14,"):
    return f"{header}\n{start}{first}\n{then}{second}\n"


def old_workbook(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("Rain")
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            style = "DD/MM/YY" if isinstance(cell, date) else "General"
            sheet.write(number, place, cell, xlwt.easyxf(num_format_str=style))
    book.save(file := io.BytesIO())
    return file.getvalue()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name.replace("_", "."), content)
    return file.getvalue()


CLEAN = two_days("date,rain_mm", 12.7, 76.2)
ROWS = [("date", "rain_mm"), (date(2024, 6, 13), 12.7), (date(2024, 6, 14), 76.2)]
JUNE = f"2024,6{',' * 13}"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (two_days("Unit: inches\ndate,Haor", 0.5, 3), RAIN),
        (two_days("Rainfall at Haor, in 0.1 mm\ndate,rain", 127, 762), {}),
        (two_days("Rainfall (mm x 10)\ndate,Haor", 127, 762), {"units": "tenths"}),
        (two_days("date,Haor (in)", 0.5, 3), RAIN),
        (two_days("date,rain", 0.5, 3) + "Units: inches\n", HAOR),
        (two_days("date,rain\n,inches", 0.5, 3), HAOR),
        (two_days("date,rain,unit", "0.5,in", "7.62,cm"), HAOR),
        (two_days("Date,Tavg,RR", "28,12.7", "27,76.2"), HAOR | {"units": "metric"}),
        (two_days("Date,Max temp (°C),24 hr Rainfall (mm)", "31,12.7", "30,76.2"), HAOR),
        (two_days("Station : CL127\ndate,rain_mm", 12.7, 76.2), {}),
        (
            two_days("date,rain_mm", 12.7, 76.2, "2024-06-12,", "2024-06-13,"),
            HAOR | {"dated_by": "start"},
        ),
        (two_days("year,doy,rain_mm", 12.7, 76.2, "2024,165,", "2024,166,"), HAOR),
        (
            two_days("date,rain_mm", 12.7, 76.2, "24-06-13,", "24-06-14,"),
            HAOR | {"date_order": "ymd"},
        ),
        (two_days("date,station,rain_mm", "455002,12.7", "0455002,76.2"), {}),
        (two_days("date rain_mm", 12.7, 76.2, "2024-06-13   ", " 2024-06-14 "), HAOR),
        (
            '"TOA5","Haor","CR9"\n"TIMESTAMP","RECORD","Rain_mm_Tot"\n"TS","RN","mm"\n"","","Tot"\n'
            '"2024-06-13 06:00:00",0,12.7\n"2024-06-14 06:00:00",1,76.2\n',
            {},
        ),
        (
            f"Station,Element,Year,Month,{DAYS}\nHaor,PRECIP,{JUNE}12.7,76.2\nHaor,TMAX,{JUNE}31,32\n",
            RAIN,
        ),
        ("Rainfall (mm) for 2024\nDay,Apr,May,Jun\n13,,,12.7\n14,,,76.2\n31,0,,-99\n", HAOR),
        ("date,Haor,Dhaka\n2024-06-13,12.7,\n\ndate,Dhaka,Haor\n2024-06-14,,76.2\n", RAIN),
        ("Unit: mm\ndate,rain\n2024-06-13,12.7\nUnit: inches\n2024-06-14,3\n", HAOR),
        (two_days("date,rain_mm", 12.7, 76.2) + "2024-06-15,99.9\nMissing values are 99.9\n", HAOR),
        (
            two_days("date,rain", 127, 762) + "2024-06-15,9999\n2024-06-16,8888\n",
            HAOR | {"units": "tenths"},
        ),
        (old_workbook(ROWS), HAOR),
        (zipped(rain_csv=CLEAN, readme_txt="About", notes_txt="By the river"), HAOR),
        (zipped(rain_xlsx=layouts.workbook(Haor=ROWS)), {}),
    ],
)
def test_what_a_file_says_is_honoured(files, content, options):
    assert files.values(content, **options) == TWO


FOREIGN = {
    "two kinds of rain": (
        two_days(
            "Date/Time,Total Rain (mm),Total Rain Flag,Total Precip (mm),Total Precip Flag",
            "3,E,12.7,",
            "70,,76.2,",
        ),
        HAOR,
    ),
    "a month a row": (
        "Codigo;Data;Total;"
        + ";".join(f"Chuva{n:02}" for n in range(1, 32))
        + f"\n00455002;01/06/2024;88,9{';' * 13}12,7;76,2{';' * 17}\n",
        RAIN,
    ),
    "a labelled heading": (
        layouts.workbook(
            x=[
                ("", "ID WMO", ": CL127"),
                (),
                ("Tanggal", "Tavg", "RR"),
                ("13-06-2024", 27, 12.7),
                ("14-06-2024", 28, 76.2),
                ("15-06-2024", 28, 8888),
            ]
        ),
        {"units": "metric"},
    ),
    "a commented header": (
        "# STN,YYYYMMDD,   TG,   RH\n455002,20240613,  152,  127\n455002,20240614,  160,  762\n",
        {"units": "tenths"},
    ),
    "no header": ("2024-06-13,12.7\n2024-06-14,76.2\n", HAOR),
    "dates in parts": (
        two_days("Ano,Mes,Dia,Lluvia (mm)", 12.7, 76.2, "2024,6,13,", "2024,6,14,"),
        HAOR,
    ),
    "a district": (two_days("date,District,rain_mm", "Haor,12.7", "Haor,76.2"), {}),
    "a start of day": (
        two_days(
            "date: the day on which the 24 hours begin\ndate,rain_mm",
            12.7,
            76.2,
            "2024-06-12,",
            "2024-06-13,",
        ),
        HAOR,
    ),
    "another hour": (
        two_days("date,rain_mm", 12.7, 76.2, "2024-06-12 21:00,", "2024-06-13 21:00,"),
        HAOR,
    ),
    "a code of quality": (two_days("date,rain_mm,quality", "12.7,10", "76.2,10"), HAOR),
    "rain beside weather": (two_days("date,temp_mean_c,Niederschlag", "27,12.7", "28,76.2"), HAOR),
}


@pytest.mark.parametrize("case", FOREIGN)
def test_the_options_that_a_refusal_suggests_read_the_file(files, case):
    content, options = FOREIGN[case]
    assert files.values(content, **options | files.advice(content, **options)) == TWO


def test_flags_and_periods_say_what_a_value_means(files):
    rows = ("0,T,1", "0,M,1", "0,C,", "0,C,", "93,A,", "20,,2", "5,,0.5", "7,A,")
    content = "date,rain_mm,Flag,Period (days)\n" + "".join(
        f"2024-06-{day:02},{row}\n" for day, row in enumerate(rows, 1)
    )
    assert files.values(content, **HAOR) == {
        **{"haor 2024-06-01": 0, "haor 2024-06-05": 93, "haor 2024-06-06": 20}
    }
    assert files.values(content, field="trace", **HAOR) == {"haor 2024-06-01": 1}
    assert [*files.values(content, field="rain_days", **HAOR).values()] == [3, 2]
    assert {note.line for note in files.archive(content, **HAOR).set_aside} == {8, 9}


@pytest.mark.parametrize("cell", ["Tr.", "0T", "<0.1", "trace"])
def test_a_trace_has_many_spellings(files, cell):
    content = f"date,rain_mm\n2024-06-13,{cell}\n"
    assert files.values(content, field="trace", **HAOR) == {"haor 2024-06-13": 1}


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        (CLEAN, HAOR | {"units": "imperial"}, "--units imperial fits none"),
        (CLEAN, HAOR | {"variable": "temp_max_c"}, "--variable temp_max_c fits none"),
        (CLEAN, HAOR | {"flags": "E=ok"}, "--flags E=ok fits none"),
        (CLEAN, HAOR | {"unbroken": True}, "--unbroken fits none"),
        (CLEAN, HAOR | {"ignore": "Remarks"}, "--ignore Remarks fits none"),
        (CLEAN, HAOR | {"value_column": "RR"}, "no such column"),
        (layouts.gsod({date(2024, 6, 13): 5}), {"dated_by": "start"}, "--dated-by start fits none"),
        ("Unit: inches\n" + CLEAN, HAOR, "more than one unit"),
        ("Station: Dhaka\n" + CLEAN, HAOR, "has rows for dhaka"),
        ("Latitude: 52.5 Longitude: 13.4\n" + CLEAN, HAOR, "km from haor"),
        (two_days("date,lat,lon,rain_mm", "21,92,1", "21,92,2"), HAOR, "km from haor"),
        (
            two_days("date,Station ID,Station,rain_mm", "CL977,Haor,1", "CL977,Haor,2"),
            {},
            "Haor is CL127",
        ),
        (
            two_days("date,Station ID,Station,rain_mm", "CL127,Feni,1", "CL127,Feni,2"),
            {},
            "another station",
        ),
        (two_days("date,District,rain_mm", "Haor,1", "Feni,2"), HAOR, "--station-column District"),
        (two_days("date,rain_mm,Remarks", "1,windy", "0,gauge not read"), HAOR, "not read=missing"),
        (two_days("date,rain_mm,x", "9,M", "2,"), HAOR, "flags values with 'M'"),
        (
            two_days("date,Start date,rain_mm", "2024-06-10,1", "2024-06-13,2"),
            HAOR,
            "other lengths",
        ),
        (
            "date,Jam,rain_mm\n" + "".join(f"2024-06-13,{n},0\n" for n in range(9)),
            HAOR,
            "several rows",
        ),
        ("Year,Jan,Feb,Mar\n2023,1,2,3\n", HAOR | RAIN, "months, not days"),
    ],
)
def test_what_cannot_be_honoured_stops_the_import(files, content, options, words):
    assert words in files.refusal(content, **options)


def test_each_block_may_name_its_own_station(files):
    content = "".join(f"Station: {name}\n{CLEAN}\n" for name in ("Haor", "Feni"))
    assert files.values(content) == TWO | {"feni 2024-06-13": 12.7, "feni 2024-06-14": 76.2}


def test_dates_that_a_spreadsheet_half_swapped_are_mended(files):
    days = [date(2023, 11, 6), date(2023, 12, 6), "13/06/2023", "14/06/2023"]
    content = layouts.workbook(Haor=[("date", "rain_mm"), *((day, 5) for day in days)])
    assert files.advice(content) == {"date_order": "dmy"}
    assert [*files.values(content, date_order="dmy")] == [
        f"haor 2023-06-{n}" for n in range(11, 15)
    ]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("23 Jan", [5, 23, 114, 7]),
        ("Feb-41", [5, 41, 214, 7]),
        ("1-Aug", [5, 7]),
        ("2016-01-23", [5, 7]),
    ],
)
def test_a_split_cell_that_became_a_date_never_loses_its_hundreds(files, cell, expected):
    content = f"Station,Year,Month,{DAYS}\nHaor,1988,7,5,{cell},14,7\n"
    assert [*files.values(content, **RAIN).values()] == expected


def test_a_formula_without_a_saved_value_is_reported(files):
    archive = files.archive(layouts.workbook(Haor=[*ROWS, (date(2024, 6, 15), "=20+30")]))
    assert str(*archive.set_aside).endswith(
        ":4: rain_mm: '=20+30' is a formula with no saved value"
    )


# Each takes a clean table's header and rows, and says one more thing of some rows.
ADDITIONS = {
    "unit above": lambda h, rows, _: ["Unit: inches", h.replace("_mm", ""), *rows],
    "unit column": lambda h, rows, at: [
        f"{h},Unit",
        *(r + (",in" if at(r) else ",mm") for r in rows),
    ],
    "flag": lambda h, rows, at: [f"{h},QC flag", *(r + (",S" if at(r) else ",") for r in rows)],
    "missing": lambda h, rows, at: [f"{h},Flag", *(r + (",M" if at(r) else ",") for r in rows)],
    "period": lambda h, rows, at: [
        f"{h},Period (h)",
        *(r + (",6" if at(r) else ",24") for r in rows),
    ],
    "element": lambda h, rows, at: [
        f"{h},Element",
        *(r + (",TMAX" if at(r) else ",PRCP") for r in rows),
    ],
    "place": lambda h, rows, at: [
        f"{h},Where",
        *(r + (",Feni" if at(r) else ",Haor") for r in rows),
    ],
    "block": lambda h, rows, at: [
        h,
        *(r for r in rows if not at(r)),
        "date,temp_max_c",
        *filter(at, rows),
    ],
    "station below": lambda h, rows, at: [
        h,
        *(r for r in rows if not at(r)),
        "Station: Feni",
        *filter(at, rows),
    ],
}


@pytest.mark.parametrize("addition", ADDITIONS)
@settings(max_examples=15)
@given(st.lists(st.integers(1, 50), min_size=2, max_size=12), st.data())
def test_a_row_that_is_said_to_be_something_else_is_not_stored_as_it_was(
    files, addition, amounts, data
):
    clean = {date(2024, 5, 1) + timedelta(n): mm for n, mm in enumerate(amounts)}
    rows = [f"{day},{mm}" for day, mm in clean.items()]
    changed = data.draw(st.sets(st.sampled_from(rows[1:]), min_size=1))
    content = "\n".join(ADDITIONS[addition]("date,rain_mm", rows, changed.__contains__)) + "\n"
    try:
        found = files.values(content, **HAOR)
    except InvalidError:
        return
    for row, (day, mm) in zip(rows, clean.items(), strict=True):
        inches = addition == "unit above" or (addition == "unit column" and row in changed)
        expected = round(mm * 25.4, 1) if inches else None if row in changed else mm
        assert found.get(f"haor {day}") == expected


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 300), min_size=1, max_size=9),
    st.sampled_from(["Observer", "Wind", "Snow (cm)", "Notes", "Evaporation (mm)", "No", ""]),
    st.lists(st.sampled_from(["", "3", "0", "calm", "12.5", "-"]), min_size=9, max_size=9),
    st.booleans(),
)
def test_a_column_that_has_nothing_to_do_with_rain_leaves_it_alone(
    files, amounts, title, cells, first
):
    rows = [
        ("date,rain_mm", title),
        *((f"2024-06-0{n},{mm}", cells[n - 1]) for n, mm in enumerate(amounts, 1)),
    ]
    content = "".join(",".join(row[::-1] if first else row) + "\n" for row in rows)
    assert [*files.values(content, **HAOR).values()] == amounts
