"""The cells of Excel workbooks, spelled as they would be typed."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import pairwise, repeat
from typing import Any
from zipfile import ZipFile

from app.errors import TooLargeError

Sheets = Iterator[tuple[str, Iterable[list[str]]]]  # each one's name and rows

MAX_EMPTY_CELLS = 10_000_000

# openpyxl holds a row's markup whole, at sixty times its size. Excel's widest row is under 1 MB.
_MAX_ROW_BYTES = 2_000_000
_MAX_ROWS = 2**20  # Excel's own limit
_ROW = re.compile(rb"<(?:\w+:)?row[ >/]")
_FORMULA = re.compile(rb"<(?:\w+:)?f[ >/]")


def xlsx_sheets(data: bytes) -> Sheets:
    import openpyxl  # noqa: PLC0415  (it would add a fifth of a second to every start)

    def opened(*, values: bool) -> list[Any]:
        sheets = openpyxl.load_workbook(io.BytesIO(data), True, data_only=values).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs state them wrongly
        return sheets

    formulas = opened(values=False) if _check_markup(data) else repeat(None)
    for sheet, written in zip(opened(values=True), formulas, strict=False):
        rows = _with_formulas(sheet, written) if written else sheet.iter_rows(values_only=True)
        yield sheet.title, _spelled_rows(rows)


def xls_sheets(data: bytes) -> Sheets:
    import xlrd  # noqa: PLC0415

    book = xlrd.open_workbook(file_contents=data, logfile=io.StringIO(), ragged_rows=True)

    def value(cell: xlrd.sheet.Cell) -> object:
        if cell.ctype == xlrd.XL_CELL_DATE:
            moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            return moment if cell.value >= 1 else moment.time()
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        return None if cell.value == "" else cell.value

    for sheet in book.sheets():
        yield sheet.name, _spelled_rows([*map(value, row)] for row in sheet.get_rows())


def _check_markup(data: bytes) -> bool:
    """Refuse a row that is too large to parse, and say whether the workbook has formulas."""
    has_formulas = False
    with ZipFile(io.BytesIO(data)) as packed:
        for name in packed.namelist():
            if name.endswith(".xml") and b"sheetData" in (markup := packed.read(name)):
                starts = (row.start() for row in _ROW.finditer(markup))
                if any(b - a > _MAX_ROW_BYTES for a, b in pairwise([0, *starts, len(markup)])):
                    raise TooLargeError("a row has more cells than a workbook can hold")
                has_formulas |= bool(_FORMULA.search(markup))
    return has_formulas


def _with_formulas(sheet: Any, written: Any) -> Iterator[list[object]]:
    """Yield rows in which a formula that was never worked out stands as it was written."""
    for cells, formulas in zip(sheet.iter_rows(), written.iter_rows(values_only=True), strict=True):
        yield [
            # The type "str" marks a formula whose result is an empty text.
            formula if cell.value is None and cell.data_type != "str" else cell.value
            for cell, formula in zip(cells, formulas, strict=True)
        ]


def _spelled_rows(rows: Iterable[Sequence[object]]) -> Iterator[list[str]]:
    empty = 0
    for number, row in enumerate(rows):
        if (empty := empty + row.count(None)) > MAX_EMPTY_CELLS or number > _MAX_ROWS:
            raise TooLargeError(f"more than {MAX_EMPTY_CELLS:,} empty cells; save it as CSV")
        cells = ["" if cell is None else _spelled(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        # Past three decimals, so that it is never taken for thousands; short of a formula's dust.
        text = f"{cell:.12g}"
        return text + "0" * (text[-4:-3] == ".")
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "seconds")
    return " ".join(str(cell).split())
