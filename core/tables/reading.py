"""The one reader of users' tables: CSV with any common separator, or a workbook."""

import csv
import io
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO

from core import limits
from core.errors import InputError
from core.tables.workbooks import XLS_MAGIC, ZIP_MAGIC, sheets
from core.tables.writing import FORMULA

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
SEPARATORS = ",;\t|"
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SAMPLE_BYTES = 8 * limits.MEGABYTE
LINES_ABOVE_HEADER = 30

csv.field_size_limit(limits.TABLE_LINE_CHARACTERS)

Records = Iterator[tuple[int, list[str]]]


class Row(dict[str, str]):
    """Trimmed cells by column name. A column that the table lacks reads as empty."""

    line = 0

    def __missing__(self, column: str) -> str:
        return ""


def read_table(
    source: Path | IO[bytes],
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    on_bad_line: Callable[[int, str], None] | None = None,
) -> Iterator[Row]:
    """The rows below the first line that has all `required` columns, one at a time.

    Column names are in lower case with underscores (`Base Date` is `base_date`), and `aliases`
    gives other names for a column, best first. A row with more cells than the header is an error,
    or else goes to `on_bad_line` with its number.
    """
    with source.open("rb") if isinstance(source, Path) else nullcontext(source) as file:
        columns, records = _find_header(_readings(file), required, aliases or {})
        for line, cells in records:
            cells = [cell.strip() for cell in cells]
            if not any(cells):
                continue
            if any(cells[len(columns) :]):
                fault = "has more cells than the header. Put quotes round text with separators."
                if on_bad_line is None:
                    raise InputError(f"Line {line} {fault}")
                on_bad_line(line, fault)
                continue
            row = Row(zip(columns, map(_rearm, cells), strict=False))
            row.pop("", None)
            row.line = line
            yield row


@contextmanager
def open_text(file: IO[bytes]) -> Iterator[IO[str]]:
    """A file's text, with its line endings as they are."""
    import chardet

    file.seek(0)
    sample = file.read(SAMPLE_BYTES)
    encoding = chardet.detect(sample, max_bytes=SAMPLE_BYTES, include_encodings=ENCODINGS)
    if encoding["encoding"] is None:
        raise InputError("The file is not text.")
    file.seek(0)
    text = io.TextIOWrapper(file, encoding["encoding"], newline="")
    try:
        yield text
    except UnicodeDecodeError:
        raise InputError("The file mixes text encodings. Save it as UTF-8.") from None
    finally:
        if not file.closed:
            text.detach()  # The caller owns the file.


def _rearm(cell: str) -> str:
    """Undo what `csv_lines` does to text that looks like a formula."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _column_name(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", title.casefold()))


def _find_header(
    readings: Iterable[Records], required: Sequence[str], aliases: Mapping[str, Sequence[str]]
) -> tuple[list[str], Records]:
    """Try each way to read the file until one has a line with the required columns."""
    nearest: list[str] = []
    for records in readings:
        for line, cells in islice(records, LINES_ABOVE_HEADER):
            columns = _rename([_column_name(cell) for cell in cells], aliases)
            if set(required) <= set(columns):
                if twice := [c for c in (*required, *aliases) if columns.count(c) > 1]:
                    raise InputError(f"Line {line} has two columns called '{twice[0]}'.")
                return columns, records
            if len(set(required) & set(columns)) > len(set(required) & set(nearest)):
                nearest = columns
    missing = ", ".join(f"'{column}'" for column in required if column not in nearest)
    raise InputError(
        f"The table has no column {missing}. Its header must name: {', '.join(required)}."
    )


def _rename(columns: list[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    for column, others in aliases.items():
        names = [column, *map(_column_name, others)]
        if found := next((name for name in names if name in columns), None):
            columns[columns.index(found)] = column
    return columns


def _readings(file: IO[bytes]) -> Iterator[Records]:
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    if magic in (ZIP_MAGIC, XLS_MAGIC):
        yield from sheets(file, is_zip=magic == ZIP_MAGIC)
        return
    with open_text(file) as text:
        head = list(islice(_lines(text), LINES_ABOVE_HEADER))
    # With one required column every separator could fit, so the most used one goes first.
    for separator in sorted(SEPARATORS, key=lambda mark: -sum(mark in line for line in head)):
        records = _records(file, separator)
        yield records
        records.close()


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(limits.TABLE_LINE_CHARACTERS + 1):
        limits.check_length("A line of the table", line, limits.TABLE_LINE_CHARACTERS)
        yield line.replace("\0", "")


def _records(file: IO[bytes], separator: str) -> Generator[tuple[int, list[str]], None, None]:
    with open_text(file) as text:
        # An unclosed quote would swallow every later row, and this last line with them.
        reader = csv.reader(chain(_lines(text), ["\0"]), delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if cells == ["\0"]:
                    return
                if cells and cells[-1].endswith("\0"):
                    raise csv.Error("a quote is never closed")
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"Line {line} cannot be read: {error}.") from None
