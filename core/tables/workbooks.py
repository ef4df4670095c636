"""The rows of xlsx, xls and ods workbooks, as text."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date
from functools import reduce
from typing import IO
from xml.parsers import expat

from python_calamine import CalamineError, CalamineWorkbook

from core import limits
from core.errors import InputError

ZIP_MAGIC, XLS_MAGIC = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError)
# The column and row of an xlsx cell, unless it is empty and has only a format.
CELL = re.compile(rb"""r\s*=\s*["']([A-Za-z]{1,9})(\d{1,12})["'](?![^<>]{0,200}/>)""")


def sheets(file: IO[bytes], is_zip: bool) -> Iterator[Iterator[tuple[int, list[str]]]]:
    """For each sheet, its rows with their numbers."""
    try:
        if is_zip:
            _check_package(file)
        else:
            limits.check_size("The workbook", file.seek(0, io.SEEK_END), limits.WORKBOOK_BYTES)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            last_row, last_column = sheet.end or (0, 0)
            _check_extent(last_row + 1, last_column + 1)
            rows = sheet.to_python(skip_empty_area=False)
            yield ((line, list(map(_cell_text, row))) for line, row in enumerate(rows, start=1))
    except (CalamineError, *DAMAGE) as error:
        raise InputError(f"The file is not a table that can be read ({error}).") from None


def _check_package(file: IO[bytes]) -> None:
    """Calamine makes room for every cell up to the farthest, and aborts the process if it can't."""
    with zipfile.ZipFile(file) as package:
        parts = package.infolist()
        size = sum(part.file_size for part in parts)
        limits.check_size("The unpacked workbook", size, limits.WORKBOOK_BYTES)
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("its compression is not a workbook's")
            with package.open(part) as member:
                content = member.read(part.file_size)
            if part.filename.lower() == "content.xml":
                _check_ods(content)
            elif b"sheetData" in content:
                _check_extent(*_xlsx_extent(content))


def _check_ods(content: bytes) -> None:
    """One element may stand for a million rows. All sheets are loaded at once, so they add up."""
    row = column = last_row = last_column = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, last_row, last_column
        if name == "table:table":
            row = last_row
        elif name == "table:table-row":
            row, column = row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif name.endswith("table-cell"):
            column += int(attributes.get("table:number-columns-repeated", 1))
            if any("value" in key or "formula" in key for key in attributes):
                last_row, last_column = row, max(last_column, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    parser.Parse(content, True)
    _check_extent(last_row, last_column)


def _xlsx_extent(sheet: bytes) -> tuple[int, int]:
    columns, rows = set(), 0
    for cell in CELL.finditer(sheet):
        columns.add(cell[1])
        rows = max(rows, int(cell[2]))
    return rows, max(map(_column_number, columns), default=0)


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters.upper(), 0)


def _check_extent(rows: int, columns: int) -> None:
    if rows * columns > limits.SHEET_CELLS:
        raise InputError(
            f"A sheet reaches to row {rows:,} and column {columns:,}, past the limit of "
            f"{limits.SHEET_CELLS:,} cells. Delete stray cells far from the table, or save as CSV."
        )


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.isoformat() if isinstance(value, date) else str(value).replace("\0", "")
