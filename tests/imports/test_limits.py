"""Small files that would swell are refused at once, in a process with little memory."""

import gzip
import io
import zipfile

import pytest

from app.imports.readers.sources import Named, size_as_text
from tests import layouts
from tests.harness.processes import run
from tests.helpers import failed, on_sqlite, refused


def swollen_workbook(cells, padding=b""):
    packed = zipfile.ZipFile(io.BytesIO(layouts.workbook(x=[("date", "rain_mm")])))
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as swollen:
        for name in packed.namelist():
            swollen.writestr(
                name, packed.read(name).replace(b"</row>", b"<c/>" * cells + b"</row>")
            )
        swollen.writestr("padding", padding, zipfile.ZIP_STORED)
    return file.getvalue()


SWELLING = {
    "one-cell rows": lambda: gzip.compress(b"station,date,rain_mm\n" + b"1\n" * 10**7),
    "repeated rows": lambda: gzip.compress(b"date,rain_mm\n" + b"1,\n" * 10**7),
    "empty cells": lambda: swollen_workbook(15 * 10**6),
    "empty cells, padded": lambda: swollen_workbook(15 * 10**6, bytes(10**6)),
    "short rows": lambda: b"date,rain_mm" + b",x" * 3_998 + b"\n" + b"1\n" * 24_000,
}
CAPPED = """if True:
    import resource
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    from app import cli
    cli.main()"""


@on_sqlite
@pytest.mark.parametrize("case", SWELLING)
def test_a_file_that_would_swell_is_refused_within_a_gigabyte(store, tmp_path, case):
    (path := tmp_path / "upload").write_bytes(SWELLING[case]())
    assert size_as_text(Named("", path), 100_000) > 100_000  # so not in the serving process
    result = run("python", "-c", CAPPED, "import", path, "--station", "dhaka", settings=store)
    failed(result, "cells" if "empty" in case else "rows")


@on_sqlite
def test_an_uploads_limit_counts_all_its_files_unpacked(service):
    part = gzip.compress(
        b"station,date,rain_mm\ndhaka,2022-06-15,1" + (b" " * 99_999 + b"\n") * 700
    )
    files = [("file", (f"{n}.csv.gz", part)) for n in range(3)]
    refused(service.admin.post("/observations", files=files), 413, "2.csv.gz", "200 MB")
    assert service.observations("dhaka") == []
