import io
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import limits
from core.errors import InputError
from core.tables import csv_lines, parse_number, parse_time, read_table

CLEAN = "image,tag\na é.jpg,tanker\n7,ferry\n"
ROWS = [{"image": "a é.jpg", "tag": "tanker"}, {"image": "7", "tag": "ferry"}]


def read(content, **options):
    data = content if isinstance(content, bytes) else content.encode()
    return list(read_table(io.BytesIO(data), ["image", "tag"], {"tag": ["label"]}, **options))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,\n\n"),
        CLEAN.replace("image,tag", '"IMAGE","Label"'),
        "Harbour photos, spring\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    assert read(content) == ROWS


def test_a_workbook_reads_the_same_from_whichever_sheet_has_the_columns():
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    for row in (["Photos"], [], ["Image", "Tag"], ["a é.jpg", "tanker"], [7, "ferry"]):
        sheet.append(row)
    workbook.save(file := io.BytesIO())
    rows = read(file.getvalue())
    assert rows == ROWS and rows[0].line == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no column 'image', 'tag'"),
        ("image,colour\na,b\n", "no column 'tag'"),
        ("image,tag,tag\n", "two columns"),
        (CLEAN + "a,b,c\n", "Line 4 has more cells"),
        (CLEAN + 'a,"b\nc,d\n', "Line 4 .* never closed"),
        (bytes(range(256)), "not text"),
        (b"PK\x03\x04 nonsense", "not a table"),
        pytest.param("a" * (limits.TABLE_LINE_CHARACTERS + 1), "limit", id="endless line"),
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused_with_the_cause(content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_bad_lines_can_be_counted_instead():
    bad = []
    assert read(CLEAN + "a,b,c\n", on_bad_line=lambda line, _: bad.append(line)) == ROWS
    assert bad == [4]


CELL = st.text("ab é'\"=+-@,;\t\n\r|", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), max_size=5))
def test_what_is_written_reads_back_and_holds_no_formula(rows):
    lines = list(csv_lines(["image", "tag"], rows))
    assert [(row["image"], row["tag"]) for row in read("".join(lines))] == rows
    assert not any(line.removeprefix('"')[0] in "=+-@" for line in lines)


@pytest.mark.parametrize(
    "text",
    ["2024-03-25T10:00:00Z", "2024-03-25 12:00+02:00", "25/03/2024 10:00", "3/25/2024 10:00 AM",
     "25.03.2024 10:00", "25 Mar 2024 10:00", "2024/03/25 10:00"],
)  # fmt: skip
def test_times_are_read_in_any_clear_spelling(text):
    assert parse_time(text) == datetime(2024, 3, 25, 10, tzinfo=UTC)


@pytest.mark.parametrize("text", ["01/02/2024", "10:00", "March", "12", "soon"])
def test_an_unclear_time_is_refused(text):
    with pytest.raises(InputError, match=text):
        parse_time(text)


@pytest.mark.parametrize("clock", ["12:00 UTC+2", "05:00 GMT-05:00", "10:00 UTC", "10:00 GMT"])
def test_a_zone_is_ahead_of_utc_by_what_it_says(clock):
    assert parse_time(f"2024-03-25 {clock}") == datetime(2024, 3, 25, 10, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["PST", "CEST", "02:00"])
def test_an_unclear_zone_is_not_taken_for_utc(zone):
    with pytest.raises(InputError, match="time zone"):
        parse_time(f"2024-03-25 12:00:00 {zone}")


def test_a_format_can_settle_the_order_of_day_and_month():
    assert parse_time("01/02/2024", day_first=True).month == 2
    assert parse_time("2024/01/02", day_first=True).month == 1


def test_numbers_take_either_decimal_mark_and_must_be_finite():
    assert parse_number("-3,25") == parse_number("-3.25") == -3.25
    for text in ("nan", "inf", "1.2.3"):
        with pytest.raises(InputError):
            parse_number(text)


def test_a_far_cell_that_has_only_a_format_does_not_count():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["image", "tag"], *(row.values() for row in ROWS)):
        workbook.active.append(list(row))
    workbook.active["XFD1048576"].number_format = "0.00"
    workbook.save(file)
    assert read(file.getvalue()) == ROWS
