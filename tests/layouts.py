"""Writers of each layout, for made-up rain. They take whole tenths of a millimetre by day."""

import io
from calendar import monthrange
from datetime import timedelta

import openpyxl

DAY = timedelta(1)


def text(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def by_month(tenths, cell, missing):
    for year, month in sorted({(day.year, day.month) for day in tenths}):
        given = {d.day: cell(x) for d, x in tenths.items() if (d.year, d.month) == (year, month)}
        yield year, month, [given.get(n, missing) for n in range(1, 32)], monthrange(year, month)[1]


def plain(tenths):
    return text(("station", "date", "rain_mm"), *(("dhaka", d, x / 10) for d, x in tenths.items()))


def stacked(tenths):
    rows = (("Dhaka", day, "rainfall", x / 100, "cm") for day, x in tenths.items())
    return text(("Station", "Date", "Parameter", "Value", "Unit"), *rows)


def by_station(tenths):
    rows = ((day, "NA", x / 10) for day, x in tenths.items())
    return text(["Daily rainfall (mm)"], ("Date", "Bogra", "Dhaka"), *rows)


def delivery(tenths, subject="Daily Total Rainfall(mm)"):
    months = by_month(tenths, lambda x: x / 10, "**")
    rows = (("Dhaka", year, month, *cells[:days]) for year, month, cells, days in months)
    heading = f"\n\t\tSubject: All Stations {subject}\n\tNote: ** or Blank means missing data\n\n"
    return heading + text(("Station", "Year", "Month", *range(1, 32)), *rows)


def gsod(tenths):
    rows = (
        ("41923099999", day - DAY, '"TEJGAON, BG"', f"{x / 254:.4f}", "G", "010000")
        for day, x in tenths.items()
    )
    return text(("STATION", "DATE", "NAME", "PRCP", "PRCP_ATTRIBUTES", "FRSHTT"), *rows)


def dly(tenths):
    months = by_month(tenths, lambda x: f"{x:5}  Z", "-9999   ")
    return "".join(f"BGM00041923{y}{m:02}PRCP{''.join(cells)}\n" for y, m, cells, _ in months)


def climate_data_online(tenths):
    rows = (("BGM00041923", '"DHAKA, BG"', day, f"{x / 254:.4f}") for day, x in tenths.items())
    return text(("STATION", "NAME", "DATE", "PRCP"), *rows)


def bom_rainfall(tenths):
    header = (
        "Product code,Bureau of Meteorology station number,Year,Month,Day,Rainfall amount "
        "(millimetres),Period over which rainfall was measured (days),Quality"
    )
    rows = (("IDCJAC0009", "000001", f"{d:%Y,%m,%d}", x / 10, 1, "Y") for d, x in tenths.items())
    return text([header], *rows)


def bom_weather(tenths):
    header = "Date,Minimum temperature,Rainfall (mm),9am relative humidity (%),3pm MSL pressure"
    rows = ((f"{d.day}/{d:%m/%Y}", "", x / 10, "", "") for d, x in tenths.items())
    return text(['"Daily Weather Observations for Testville, Victoria"'], [], [header], *rows)


def meteostat(tenths):
    rows = ((day - DAY, "", x / 10, "") for day, x in tenths.items())
    return text(("time", "tavg", "prcp", "wspd"), *rows)


def power(tenths):
    heading = "-BEGIN HEADER-\nPRECTOTCORR  MERRA-2 Precipitation (mm/day)\n-END HEADER-\n"
    rows = ((f"{day - DAY:%Y,%m,%d}", x / 10, -999) for day, x in tenths.items())
    return heading + text(("YEAR", "MO", "DY", "PRECTOTCORR", "T2M"), *rows)


def open_meteo(tenths):
    heading = "latitude,longitude,utc_offset_seconds,timezone\n23.8,90.4,0,GMT\n\n"
    rows = ((day - DAY, f"{x / 254:.4f}") for day, x in tenths.items())
    return heading + text(("time", "precipitation_sum (inch)"), *rows)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()
