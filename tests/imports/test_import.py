import json
import shlex
import signal

from tests.harness.processes import eventually, run
from tests.helpers import failed, known, ok, succeeded, write_csv

DAYS = "station,date,rain_mm,sunshine_h\nsylhet,2022-06-15,40,90.2\nsylhet,2022-06-16,7,\n"


def test_an_import_reaches_a_running_service(service, brishti, monsoon, tmp_path):
    folder = tmp_path / "record"
    folder.mkdir()
    readings = known(monsoon, "2022-06-16", "2022-06-15")
    write_csv(folder / "a.csv", readings[readings.station < "k"])
    write_csv(folder / "b.CSV", readings[readings.station >= "k"])
    result = brishti("import", folder)
    assert f"Days: {35 * 28} stored, 0 corrected, 0 unchanged" in succeeded(result)
    assert "100%" in result.stderr
    eventually(lambda: service.forecast()["stations_reported"] == 35)
    assert service.report_all(readings)["unchanged"] == 35 * 28


def test_impossible_cells_are_listed_and_blanks_erase_nothing(service, brishti, tmp_path):
    service.report(date="2022-06-16", rain_mm=70, sunshine_h=2)
    before = service.observations()
    (path := tmp_path / "days.csv").write_text(DAYS)
    rehearsal = succeeded(brishti("import", path, "--dry-run"))
    assert service.observations() == before

    report = succeeded(brishti("import", path))
    assert report == rehearsal.replace("Dry run, nothing written. ", "")
    assert "days.csv (table), by line: stored 2; corrected 3; rejected 2" in report
    assert "Read: sylhet; 2022-06-15 to 2022-06-16; rain in mm; from a gauge" in report
    assert "Corrected: days.csv:3: rain_mm: was 70, and is now 7" in report
    assert "days.csv:2: sunshine_h: 90.2 is outside 0 to 24" in report
    assert "1 stored, 1 corrected, 0 unchanged" in report
    assert service.observations() == [
        {"date": "2022-06-15", "rain_mm": 40},
        {"date": "2022-06-16", "rain_mm": 7, "sunshine_h": 2},
    ]


def test_one_bad_file_stops_the_whole_import(service, brishti, tmp_path):
    (good := tmp_path / "good.csv").write_text(DAYS)
    (bad := tmp_path / "bad.csv").write_text(DAYS.replace("sylhet", "atlantis"))
    failed(brishti("import", good, bad), "bad.csv", "atlantis")
    failed(brishti("import", good, tmp_path / "absent.csv"), "absent.csv", "No such file")
    assert service.observations() == []


def test_a_register_adds_and_updates_stations(service, brishti, tmp_path):
    path = tmp_path / "gauges.csv"
    path.write_text("id,name,latitude,longitude\n,Sunamganj,25.07,91.4\ndhaka,,23.78,90.38\n")
    failed(brishti("stations", "import", path, "--timezone", "Asia/Dhaka"), "--rain-day-hour")
    options = "--timezone", "Asia/Dhaka", "--rain-day-hour", 9
    assert "1 added, 1 updated" in succeeded(brishti("stations", "import", path, *options))
    assert "2 unchanged" in succeeded(brishti("stations", "import", path))
    assert "sunamganj" in succeeded(brishti("stations", "list"))
    eventually(lambda: service.anyone.get("/stations/sunamganj/forecast").is_success)
    dhaka = ok(service.anyone.get("/stations/dhaka"))
    assert (dhaka["latitude"], dhaka["rain_day_hour"]) == (23.78, 6)


def test_an_import_can_be_listed_exported_and_undone(brishti, tmp_path):
    (path := tmp_path / "wide.csv").write_text("Date,Sylhet,Bogra\n2022-06-15,1.5,\n")
    failed(brishti("import", path), "--variable")
    options = "--variable", "rain_mm", "--units", "imperial", "--json"
    report = json.loads(succeeded(brishti("import", path, *options)))
    assert "import wide.csv" in succeeded(brishti("imports", "list"))
    assert succeeded(brishti("export")) == "station,date,rain_mm\nsylhet,2022-06-15,38.1\n"
    assert "sylhet           2022   365     1" in succeeded(brishti("completeness"))
    assert "1 removed" in succeeded(brishti("imports", "undo", report["import_id"]))
    assert succeeded(brishti("export")) == "station,date,rain_mm\n"


def test_a_killed_import_leaves_nothing(service, store, monsoon, tmp_path):
    """It is killed after some stations have been worked out, and before the rest."""
    path = write_csv(tmp_path / "days.csv", known(monsoon, "2022-06-16", "2022-06-15"))
    script = """if True:
        import os, signal
        from app import cli
        from app.imports.readers import archive
        from app.observations.storage.writing import Draft

        def add_and_die(*given, add=Draft.add):
            add(*given)
            print(given[0].tally().stored, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

        archive.VALUES_AT_ONCE, Draft.add = 2_000, add_and_die
        cli.main()"""
    killed = run("python", "-c", script, "import", path, settings=store)
    assert killed.returncode == -signal.SIGKILL
    assert 0 < int(killed.stdout) < 35 * 28
    assert ok(service.admin.get("/imports"))["imports"] == service.observations("ambagan") == []
    assert f"{35 * 28} stored" in succeeded(run("brishti", "import", path, settings=store))


def test_a_refusal_gives_the_options_that_read_the_file(brishti, tmp_path):
    rows = "  41891;20220615;  9;  47\n  41891;20220616;  9;  -1\n  41891;20220617;  1;-999\n"
    (path := tmp_path / "foreign.txt").write_text(f"NUMMER;MESS_DATUM;QN;  RS\n{rows}")
    refusal = brishti("import", path, "--units", "tenths")
    failed(refusal, "Its header is line 1: 'NUMMER', 'MESS_DATUM', 'QN', 'RS'")
    options = shlex.split(refusal.stderr.rpartition("add these options:")[2])
    assert "0 set aside" in succeeded(brishti("import", path, "--units", "tenths", *options))
    assert succeeded(brishti("export")).splitlines()[1:] == [
        *("sylhet,2022-06-15,4.7,", "sylhet,2022-06-16,0,true")
    ]


def test_a_folder_goes_on_past_an_unknown_stations_file(brishti, tmp_path):
    (folder := tmp_path / "download").mkdir()
    (folder / "good.csv").write_text(DAYS)
    (folder / "other.csv").write_text(DAYS.replace("sylhet", "atlantis"))
    report = succeeded(brishti("import", folder))
    assert "other.csv:2-3: row: unknown station 'atlantis'" in report
    assert "Days: 2 stored" in report
