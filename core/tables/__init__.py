"""Tables as people really save them, and CSV that is safe to open in a spreadsheet."""

from core.tables.cells import parse_number, parse_time
from core.tables.reading import TABLE_SUFFIXES, Row, open_text, read_table
from core.tables.writing import csv_lines, csv_response

__all__ = [
    "TABLE_SUFFIXES",
    "Row",
    "csv_lines",
    "csv_response",
    "open_text",
    "parse_number",
    "parse_time",
    "read_table",
]
