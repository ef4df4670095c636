"""CSV output in which users' text stays text."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from core.database.batching import batches

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
# Text that already has such apostrophes gets one more, so that reading can take one off.
FORMULA = re.compile(r"'*[=+\-@\t\r]")


class _Echo:
    def write(self, line: str) -> str:
        return line


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    # The writer quotes only the line breaks that are in its own terminator, so it gets both.
    writer = csv.writer(_Echo(), lineterminator="\r\n")
    for row in chain([header], rows):
        yield writer.writerow(map(_escape_formula, row))[:-2] + "\n"


def csv_response(
    filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        map("".join, batches(csv_lines(header, rows))),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, filename) or ""},
    )


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell
