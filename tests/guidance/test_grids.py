"""GRIB and NetCDF, from files made here in the layouts that their publishers use."""

import gzip

import eccodes
import netCDF4
import numpy as np
import pytest

from app.errors import InvalidError
from tests.guidance.weather import RUN, shown
from tests.helpers import moment, ok, on_sqlite, refused

LATITUDES, LONGITUDES = np.arange(27, 19.9, -0.5), np.arange(87, 94.1, 0.5)
RUN_S = moment(RUN).timestamp()


def field(at_sylhet, elsewhere=0.0):
    values = np.full((len(LATITUDES), len(LONGITUDES)), float(elsewhere))
    values[LATITUDES == 25, LONGITUDES == 92] = at_sylhet
    return values


def grib(sample, values, west=87, **keys):
    message = eccodes.codes_grib_new_from_samples(sample)
    grid = {
        "Ni": len(LONGITUDES),
        "Nj": len(LATITUDES),
        "latitudeOfFirstGridPointInDegrees": 27,
        "latitudeOfLastGridPointInDegrees": 20,
        "longitudeOfFirstGridPointInDegrees": west,
        "longitudeOfLastGridPointInDegrees": west + 7,
        "iDirectionIncrementInDegrees": 0.5,
        "jDirectionIncrementInDegrees": 0.5,
    }
    for key, value in (
        grid | {"dataDate": 20220615, "dataTime": 1200, "bitsPerValue": 24} | keys
    ).items():
        eccodes.codes_set(message, key, value)
    eccodes.codes_set_values(message, values.ravel())
    try:
        return eccodes.codes_get_message(message)
    finally:
        eccodes.codes_release(message)


def ecmwf(hour, rain_mm, **keys):
    return grib("regular_ll_sfc_grib1", field(rain_mm) / 1000, paramId=228, step=hour, **keys)


def gfs(hours, rain_mm):
    keys = {"centre": "kwbc", "productDefinitionTemplateNumber": 8, "parameterCategory": 1}
    keys |= {"parameterNumber": 8, "typeOfStatisticalProcessing": 1, "stepRange": hours}
    return grib("regular_ll_sfc_grib2", field(rain_mm), **keys)


def at_sylhet(given, model):
    periods = given.runs[model][given.runs[model].station == "sylhet"]
    assert (periods.run_s == RUN_S).all()
    hours = (np.column_stack([periods.start_s, periods.end_s]) - RUN_S) / 3600
    rain_mm = periods.rain_mm.astype(float).round(2).tolist()
    return {tuple(span): mm for span, mm in zip(hours.tolist(), rain_mm, strict=True)}


def test_ecmwfs_metres_from_the_runs_start(read):
    given = read(ecmwf(0, 0) + ecmwf(6, 10) + ecmwf(12, 9.99), gzip.compress(ecmwf(18, 30)))
    assert at_sylhet(given, "ecmwf-ifs") == {(0, 6): [10], (6, 12): [0], (12, 18): [20.01]}


def test_ecmwfs_members(read):
    member = {"localDefinitionNumber": 1, "marsType": "pf"}
    given = read(b"".join(ecmwf(6, 3 * n, **member, number=n) for n in (2, 1)))
    assert at_sylhet(given, "ecmwf-ens") == {(0, 6): [3, 6]}


def test_gfs_buckets_and_sums_count_once(read):
    given = read(gfs("0-3", 1), gfs("0-6", 4) * 2, gfs("12-18", 8) + gfs("0-18", 14))
    assert at_sylhet(given, "gfs") == {(0, 3): [1], (3, 6): [3], (6, 12): [2], (12, 18): [8]}


def test_stations_off_the_grid_are_named_and_given_nothing(read):
    given = read(ecmwf(6, 1, west=91))
    assert "dhaka" not in given.runs["ecmwf-ifs"].station
    assert "sylhet" in given.runs["ecmwf-ifs"].station
    assert "off the grid" in given.remarks[0]
    with pytest.raises(InvalidError, match="every station is off its grid"):
        read(ecmwf(6, 1, west=10))


@on_sqlite
def test_steps_that_come_one_at_a_time_make_a_day(service):
    for content in ecmwf(12, 5), ecmwf(36, 45):
        ok(service.admin.post("/guidance", files={"file": ("step.grib", content)}))
    assert shown(service)[:2] == [{"ecmwf-ifs": 40}, {}]
    before, cut = service.forecast(), (ecmwf(60, 50) + ecmwf(84, 90))[:-40]
    refused(service.admin.post("/guidance", files={"file": ("cut.grib", cut)}), 422, "cut short")
    assert service.forecast() == before


@pytest.fixture
def netcdf(tmp_path):
    def written(time_units, times, variables, *, levels=False, model="NETCDF3_CLASSIC"):
        with netCDF4.Dataset(path := tmp_path / "made.nc", "w", format=model) as file:
            axes = {"time": times} | ({"lev": [1000]} if levels else {})
            for name, values in (axes := axes | {"lat": LATITUDES, "lon": LONGITUDES}).items():
                file.createDimension(name, len(values))
                file.createVariable(name, "f8", (name,))[:] = values
            file["time"].units = time_units
            for name, (attributes, amounts) in variables.items():
                variable = file.createVariable(name, "f4", tuple(axes))
                variable.setncatts(attributes)
                variable[:] = np.reshape([*map(field, amounts)], variable.shape)
        return path.read_bytes()

    return written


def in_metres(netcdf, lsp=(0, 0.002, 0.012), unit="m", **options):
    variables = {"lsp": ({"units": unit}, lsp), "cp": ({"units": unit}, (0, 0.001, 0.004))}
    return netcdf("hours since 2022-06-15 12:00:00", [0, 6, 12], variables, **options)


@pytest.mark.parametrize("model", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_ecmwfs_netcdf(read, netcdf, model):
    content = in_metres(netcdf, model=model)
    assert at_sylhet(read(content), "ecmwf-ifs") == {(0, 6): [3], (6, 12): [13]}
    for lost in 8, 600:
        with pytest.raises(InvalidError, match="cut short"):
            read(content[:-lost])


def test_a_fill_is_missing_and_not_dry(read, netcdf):
    assert at_sylhet(read(in_metres(netcdf, (0, 0.002, -9999))), "ecmwf-ifs") == {(0, 6): [3]}


def test_a_wrong_unit_is_refused(read, netcdf):
    with pytest.raises(InvalidError, match="in 'kg m-2 s-1'"):
        read(in_metres(netcdf, unit="kg m-2 s-1"))
    with pytest.raises(InvalidError, match="is it in mm"):
        read(in_metres(netcdf, (0, 20, 50)))


def test_bmds_wrf(read, netcdf):
    # The standard calendar is Julian before 1582, and so its first day is two before Python's.
    first = (moment(RUN).toordinal() + 1) * 24 + 12
    variables = {
        "rainc": ({"long_name": "accumulated total cumulus precipitation (mm) "}, (0, 1, 5, 1e30)),
        "rainnc": ({"long_name": "accumulated grid scale precipitation (mm)"}, (0, 2, 2, 9)),
    }
    times = [first + hours for hours in (0, 3, 6, 9)]
    content = netcdf("hours since 1-1-1 00:00:00", times, variables, levels=True)
    assert at_sylhet(read(content), "wrf") == {(0, 3): [3], (3, 6): [4]}
