"""Files as text, whatever they are packed in."""

import csv
import gzip
import io
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes

from app.errors import BrishtiError, InvalidError, TooLargeError

MAX_FILE_MB = 200

_SUFFIXES = (".csv", ".tsv", ".dly", ".xlsx", ".gz")
_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MARKUP_TIMES = 3  # a workbook's cells take at least so many times their text


class Named(NamedTuple):
    """A file on disk, with the name that its sender gave it."""

    name: str
    path: Path


Source = Path | Named


class Text(NamedTuple):
    sheet: str | None  # its name in a workbook
    utf8: bytes

    def lines(self) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self.utf8), "utf-8")


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except BrishtiError as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else InvalidError
        raise kind(f"{name}: {error}") from error
    except OSError as error:
        raise InvalidError(f"{name}: {error.strerror}") from error


def expand(paths: Sequence[Path]) -> list[Path]:
    """Replace each folder with its data files, or if it has none, with those further down."""
    files = []
    for path in paths:
        inside = _data_files(path, "*") or _data_files(path, "**/*") if path.is_dir() else [path]
        if not inside:
            raise InvalidError(f"{path}: the folder holds no file that ends {', '.join(_SUFFIXES)}")
        files += inside
    return files


def text_bytes(source: Named, most: int) -> int:
    """Return about how much text a file holds once unpacked, or any number above `most`."""
    with source.path.open("rb") as file:
        start = file.read(len(_ZIP))
    try:
        if start.startswith(_GZIP):
            with gzip.open(source.path) as unpacked:
                text = unpacked.read(most + 1)
            return most + 1 if text.startswith(_ZIP) else len(text)
        if start.startswith(_ZIP):
            with ZipFile(source.path) as workbook:
                return sum(part.file_size for part in workbook.infolist()) // _MARKUP_TIMES
    except (OSError, EOFError, zlib.error, BadZipFile):
        pass  # reading it will name the fault
    return source.path.stat().st_size


def labels(sources: Sequence[Source]) -> list[str]:
    """Return a printable, distinct name for each source.

    NOAA's files of different years share one name.
    """
    shared, seen, found = Counter(source.name for source in sources), Counter[str](), []
    for source in sources:
        name = source.name
        if isinstance(source, Path) and shared[name] > 1:
            name = f"{source.parent.name}/{name}"
        name = "".join(char if char.isprintable() else "?" for char in name[-200:])
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def texts(source: Source) -> list[Text]:
    """Return a file's text, or one text for each sheet of a workbook."""
    with (source if isinstance(source, Path) else source.path).open("rb") as file:
        data = _limited(file, "")
    if data.startswith(_GZIP):
        try:
            data = _limited(gzip.GzipFile(fileobj=io.BytesIO(data)), " once unpacked")
        except (OSError, EOFError, zlib.error) as error:
            raise InvalidError(f"the gzip file is cut short or damaged: {error}") from error
    if data.startswith(_ZIP):
        return _sheets(data)
    if data.startswith(_OLD_EXCEL):
        raise InvalidError("an old or protected Excel file; save it as .xlsx, with no password")
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InvalidError("not a text file; save it as CSV")
    if not text or text.isspace():
        raise InvalidError("the file is empty")
    del match, data  # or a large file would be held three times
    return [Text(None, text.encode())]


def _data_files(folder: Path, pattern: str) -> list[Path]:
    found = (path for path in folder.glob(pattern) if path.suffix.lower() in _SUFFIXES)
    return sorted(path for path in found if not path.name.startswith((".", "~$")))


def _limited(file: io.BufferedIOBase | IO[bytes], when: str) -> bytes:
    data = file.read(MAX_FILE_MB * 10**6 + 1)
    _check_size(len(data), when)
    return data


def _check_size(size: int, when: str) -> None:
    if size > MAX_FILE_MB * 10**6:
        raise TooLargeError(f"larger than {MAX_FILE_MB} MB{when}; split it")


def _sheets(data: bytes) -> list[Text]:
    import openpyxl  # noqa: PLC0415  (it would add a fifth of a second to every start)

    sheets, size = [], 0
    try:
        with ZipFile(io.BytesIO(data)) as packed:
            _check_size(sum(part.file_size for part in packed.infolist()), " once unpacked")
        for sheet in openpyxl.load_workbook(io.BytesIO(data), True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state them wrongly
            writer = csv.writer(text := io.StringIO())
            for row in sheet.iter_rows(values_only=True):
                size += writer.writerow(map(_spelled, row))
                _check_size(size, " once unpacked")
            sheets.append(Text(sheet.title, text.getvalue().encode()))
    except BrishtiError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise InvalidError(f"not an Excel workbook, or one that is cut short: {error}") from error
    return sheets


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        # Past three decimals, so that it is never taken for thousands; short of a formula's dust.
        text = f"{cell:.12g}"
        return text + "0" * (text[-4:-3] == ".")
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return "" if cell is None else " ".join(str(cell).split())
