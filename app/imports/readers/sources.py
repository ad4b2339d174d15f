"""Files as text, whatever they are packed in."""

import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple
from zipfile import BadZipFile, ZipFile

from charset_normalizer import from_bytes

from app.errors import BrishtiError, InvalidError, TooLargeError
from app.imports.readers.options import OptionNeededError
from app.imports.readers.workbooks import Sheets, xls_sheets, xlsx_sheets

MAX_FILE_MB = 200
MAX_FILES = 1_000  # in an upload or a zip file

_SUFFIXES = (".csv", ".tsv", ".dly", ".dat", ".txt", ".xlsx", ".xls", ".gz", ".zip")
_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGED = (OSError, EOFError, zlib.error, BadZipFile, RuntimeError)  # the last, for a password

# Real workbooks shrink about ten times.
_MOST_SHRINKING = 200


class Named(NamedTuple):
    """A file on disk, with the name that its sender gave it."""

    name: str
    path: Path


Source = Path | Named


class Text(NamedTuple):
    """A file, a workbook's sheet or a zip file's member. Its lines end in a line feed."""

    utf8: bytes
    sheet: str | None = None
    member: str | None = None

    def lines(self) -> IO[str]:
        return io.TextIOWrapper(io.BytesIO(self.utf8), "utf-8")


class Allowance:
    """The unpacked bytes that may still be read. The files of one upload share one."""

    def __init__(self) -> None:
        self.left = MAX_FILE_MB * 10**6

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise TooLargeError(f"larger than {MAX_FILE_MB} MB once unpacked; send less at a time")

    def read(self, file: io.BufferedIOBase | IO[bytes]) -> bytes:
        self.spend(len(data := file.read(self.left + 1)))
        return data


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the file's name before any complaint about it."""
    try:
        yield
    except BrishtiError as error:
        if name is None:
            raise
        if isinstance(error, OptionNeededError):
            raise OptionNeededError(f"{name}: {error}", error.options) from error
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


def size_as_text(source: Named, most: int) -> int:
    """Return a file's size with all rows as wide as its widest, or any number above `most`."""
    with source.path.open("rb") as file:
        text = file.read(most + 1)
    if text.startswith(_GZIP):
        with suppress(*_DAMAGED), gzip.open(source.path) as unpacked:  # reading names the fault
            text = unpacked.read(most + 1)
    if text.startswith((_ZIP, _OLD_EXCEL)):
        return most + 1
    widths = [len(re.findall(rb"[,;\t|]", line)) for line in text.splitlines()]
    return max(len(text), len(widths) * max(widths, default=0))


def labels(sources: Sequence[Source]) -> list[str]:
    """Return a printable, distinct name for each source.

    NOAA's files of different years share one name.
    """
    shared, seen, found = Counter(source.name for source in sources), Counter[str](), []
    for source in sources:
        name = source.name
        if isinstance(source, Path) and shared[name] > 1:
            name = f"{source.parent.name}/{name}"
        name = _printable(name)
        seen[name] += 1
        found.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return found


def texts(source: Source, allowance: Allowance | None = None) -> list[Text]:
    """Return a file's text, or one for each sheet of a workbook and each member of a zip file."""
    allowance = allowance or Allowance()
    with (source if isinstance(source, Path) else source.path).open("rb") as file:
        return _unpack(allowance.read(file), allowance, in_zip=False)


def _unpack(data: bytes, allowance: Allowance, *, in_zip: bool) -> list[Text]:
    try:
        if data.startswith(_GZIP):
            allowance.spend(-len(data))  # what it holds is counted instead
            data = allowance.read(gzip.GzipFile(fileobj=io.BytesIO(data)))
        if data.startswith(_ZIP):
            return _unzip(data, allowance, in_zip=in_zip)
    except _DAMAGED as error:
        raise InvalidError(f"it is cut short, damaged or locked: {error}") from error
    if data.startswith(_OLD_EXCEL):
        return _as_texts(xls_sheets(data), allowance, len(data))
    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None or "\0" in (text := str(match)):
        raise InvalidError("not a text file; save it as CSV")
    if not text or text.isspace():
        raise InvalidError("the file is empty")
    del match, data  # or a large file would be held three times
    return [Text(text.replace("\r\n", "\n").replace("\r", "\n").encode())]


def _unzip(data: bytes, allowance: Allowance, *, in_zip: bool) -> list[Text]:
    with ZipFile(io.BytesIO(data)) as packed:
        allowance.spend((size := sum(part.file_size for part in packed.infolist())) - len(data))
        if "[Content_Types].xml" in packed.namelist():
            if size > max(_MOST_SHRINKING * len(data), 10**7):
                raise TooLargeError("the workbook unpacks to far more cells than it has values")
            return _as_texts(xlsx_sheets(data), allowance, size)
        names = sorted(name for name in packed.namelist() if _holds_data(PurePosixPath(name)))
        if in_zip or not 0 < len(names) <= MAX_FILES:
            raise InvalidError(
                f"a zip file must hold 1 to {MAX_FILES:,} files that end "
                f"{', '.join(_SUFFIXES[:-1])}, and no other zip file"
            )
        found = []
        for name in names:
            with naming(member := _printable(name)):
                inside = _unpack(packed.read(name), allowance, in_zip=True)
            found += [text._replace(member=member) for text in inside]
        return found


def _as_texts(sheets: Sheets, allowance: Allowance, counted: int) -> list[Text]:
    """Write each sheet as CSV. Its cells may repeat a long text, and so pass the `counted` size."""
    found = []
    try:
        for name, rows in sheets:
            writer = csv.writer(text := io.StringIO(), lineterminator="\n")
            for row in rows:
                if (counted := counted - writer.writerow(row)) < 0:
                    allowance.spend(-counted)
                    counted = 0
            found.append(Text(text.getvalue().encode(), _printable(name)))
    except BrishtiError:
        raise
    except Exception as error:  # the libraries have no one error for a damaged file
        raise InvalidError(f"not an Excel workbook, or cut short or locked: {error}") from error
    return found


def _data_files(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if _holds_data(path))


def _holds_data(path: Path | PurePosixPath) -> bool:
    name = path.name.lower()
    return name.endswith(_SUFFIXES) and not name.startswith((".", "~$", "readme", "licen"))


def _printable(name: str) -> str:
    return "".join(char if char.isprintable() else "?" for char in name[-200:])
