"""The one reader of users' tables: CSV with any common separator, or a workbook."""

import csv
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from core import limits
from core.errors import InputError
from core.tables.text import open_text
from core.tables.unused import Unused
from core.tables.workbooks import XLS_MAGIC, ZIP_MAGIC, sheets
from core.tables.writing import FORMULA

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 30
UNCLOSED_QUOTE = "has a quote that is never closed."
TOO_MANY_CELLS = "has more cells than the header. Put quotes round text with separators."

csv.field_size_limit(limits.TABLE_LINE_CHARACTERS)

Aliases = Mapping[str, Sequence[str]]
Records = Iterator[tuple[int, list[str] | None]]  # Line numbers and cells; None for a stray quote.


class Row(dict[str, str]):
    """Trimmed cells by column name. A column that the table lacks reads as empty."""

    line = 0

    def __missing__(self, column: str) -> str:
        return ""


class Header(NamedTuple):
    columns: list[str]
    titles: list[str]  # As the file writes them.


def read_table(
    source: Path | IO[bytes],
    required: Sequence[str],
    aliases: Aliases | None = None,
    on_bad_line: Callable[[int, str], None] | None = None,
    unused: Unused | None = None,
) -> Iterator[Row]:
    """The rows below the first line that has all `required` columns, one at a time.

    Column names are in lower case with underscores (`Base Date` is `base_date`), and `aliases`
    gives other names for a column, best first. `unused` is told of every other column that holds
    a value. A row with a stray quote or more cells than the header is an error, or else goes to
    `on_bad_line` with its number. In that case each line is a row, so no fault reaches the next.
    """
    aliases = aliases or {}
    with _open_table(source, required, aliases, on_bad_line is None) as (header, records):
        columns = header.columns
        others = [i for i, name in enumerate(columns) if name not in (*required, *aliases)]
        for line, record in records:
            cells = [cell.strip() for cell in record or ()]
            if record is None or any(cells[len(columns) :]):
                fault = UNCLOSED_QUOTE if record is None else TOO_MANY_CELLS
                if on_bad_line is None:
                    raise InputError(f"Line {line} {fault}")
                on_bad_line(line, fault)
                continue
            if not any(cells):
                continue
            if unused and (filled := [i for i in others if i < len(cells) and cells[i]]):
                unused.add_columns(header.titles[i] or f"column {i + 1}" for i in filled)
                others = [i for i in others if i not in filled]
            row = Row(zip(columns, map(_unescape_formula, cells), strict=False))
            row.pop("", None)
            row.line = line
            yield row


def read_header(
    source: Path | IO[bytes], required: Sequence[str], aliases: Aliases | None = None
) -> dict[str, str]:
    """The names that `read_table` gives the columns, each with its title in the file."""
    with _open_table(source, required, aliases or {}, True) as (header, _):
        return {name: title for name, title in zip(*header, strict=True) if name}


@contextmanager
def _open_table(
    source: Path | IO[bytes], required: Sequence[str], aliases: Aliases, multiline: bool
) -> Iterator[tuple[Header, Records]]:
    with (
        source.open("rb") if isinstance(source, Path) else nullcontext(source) as file,
        closing(_candidate_parses(file, multiline)) as parses,
    ):
        yield _find_header(parses, required, aliases)


def _unescape_formula(cell: str) -> str:
    """Undo what `csv_lines` does to text that looks like a formula."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _column_name(title: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", title.casefold()))


def _find_header(
    parses: Iterable[Records], required: Sequence[str], aliases: Aliases
) -> tuple[Header, Records]:
    """Try each way to read the file until one has a line with the required columns."""
    nearest: list[str] = []
    stray_quotes = []
    for records in parses:
        for line, cells in islice(records, LINES_ABOVE_HEADER):
            if cells is None:
                stray_quotes.append(f" Line {line} {UNCLOSED_QUOTE}")
                continue
            columns = _rename([_column_name(cell) for cell in cells], aliases)
            if set(required) <= set(columns):
                if twice := [c for c in (*required, *aliases) if columns.count(c) > 1]:
                    raise InputError(f"Line {line} has two columns called '{twice[0]}'.")
                return Header(columns, [cell.strip() for cell in cells]), records
            if len(set(required) & set(columns)) > len(set(required) & set(nearest)):
                nearest = columns
    missing = ", ".join(f"'{column}'" for column in required if column not in nearest)
    raise InputError(
        f"The table has no column {missing}. Its header must name: {', '.join(required)}."
        + "".join(stray_quotes[:1])
    )


def _rename(columns: list[str], aliases: Aliases) -> list[str]:
    for column, others in aliases.items():
        names = [column, *map(_column_name, others)]
        if found := next((name for name in names if name in columns), None):
            columns[columns.index(found)] = column
    return columns


def _candidate_parses(file: IO[bytes], multiline: bool) -> Generator[Records, None, None]:
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    if magic in (ZIP_MAGIC, XLS_MAGIC):
        yield from sheets(file, is_zip=magic == ZIP_MAGIC)
        return
    with open_text(file) as text:
        head = list(islice(_lines(text), LINES_ABOVE_HEADER))
        # With one required column every separator could fit, so the most used one goes first.
        for separator in sorted(SEPARATORS, key=lambda each: -sum(each in line for line in head)):
            text.seek(0)
            yield _records(_lines(text), separator, multiline)


def _lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(limits.TABLE_LINE_CHARACTERS + 1):
        limits.check_length("A line of the table", line, limits.TABLE_LINE_CHARACTERS)
        yield line.replace("\0", "")


def _records(lines: Iterator[str], separator: str, multiline: bool) -> Records:
    number = 1
    for line in lines:
        taken = [line]
        if '"' in line:
            yield number, _quoted_cells(taken, lines if multiline else iter(()), separator)
        else:
            yield number, line.split(separator)
        number += len(taken)


def _quoted_cells(taken: list[str], following: Iterator[str], separator: str) -> list[str] | None:
    """The row that starts with `taken`, which gains the lines that it runs on over.

    None if a quote is stray: nothing closes it, or only another row's stray quote does.
    """

    def more() -> Iterator[str]:
        for line in following:
            taken.append(line)
            yield line
        yield "\0"

    try:
        cells = next(
            csv.reader(chain(taken[:1], more()), delimiter=separator, skipinitialspace=True)
        )
        if cells[-1].endswith("\0"):
            return None
        if len(taken) > 1:
            unpadded = (re.sub(r'" +', '"', line) for line in taken)
            next(csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    # Two stray quotes in one column are valid CSV, but every line between them is a whole row.
    is_rows = len(taken) > 1 and len(cells) > 2
    if is_rows and all(line.count(separator) == len(cells) - 1 for line in taken):
        return None
    return cells
