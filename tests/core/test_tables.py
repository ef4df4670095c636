import io
import unicodedata
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core import limits
from core.errors import InputError
from core.tables import (
    Unused,
    csv_lines,
    day_order,
    join_date_and_time,
    open_text,
    parse_date,
    parse_latitude,
    parse_longitude,
    parse_number,
    parse_time,
    read_table,
    zip_members,
)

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


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Морской музей,Старый танкер стоит в порту", "cp1251"),
        ("Łukasz Żółć,Statek w porcie Świnoujście", "cp1250"),
        ("José Müller,Pétrolier à quai près du Havre", "mac_roman"),
        ("Γιώργος,Πλοίο στο λιμάνι του Πειραιά", "cp1253"),
        ("山田太郎,横浜港のタンカー", "cp932"),
        ("Hélène,tanker", "cp1252"),
        ("Tromsø,tanker", "cp1252"),
        ("Niño,tanker", "cp1252"),
        ("© Bob,tanker", "cp1252"),
        ("Søren,færge", "cp1252"),
        ("a+AGE-b,~{tug~}", "ascii"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 200])
def test_text_is_read_in_the_encoding_that_it_was_saved_in(text, encoding, plain_rows):
    lines = [*(f"IMG_{n}.jpg,A tanker at anchor" for n in range(plain_rows)), text]
    rows = read("\n".join(["image,tag", *lines]).encode(encoding))
    assert [",".join(row.values()) for row in rows] == lines


def test_accents_after_a_long_plain_start_are_read(monkeypatch):
    monkeypatch.setattr("core.tables.text.SAMPLE_BYTES", 100)
    with open_text(io.BytesIO(("plain\n" * 50 + "é").encode())) as text:
        assert text.read().endswith("\né")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Färö_Göteborg.jpg", "utf-8"), ("é.jpg", "utf-8"), ("Färö_Göteborg.jpg", "cp437"),
     ("Søren.jpg", "cp850"), ("Танкер в порту.jpg", "cp866")],
)  # fmt: skip
def test_names_in_a_zip_are_read_without_the_flag_for_utf8(name, encoding):
    raw = (unicodedata.normalize("NFD", name) if encoding == "utf-8" else name).encode(encoding)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for member in ("x" * len(raw), "__MACOSX/._a.jpg", "folder/"):
            package.writestr(member, "")
    package = zipfile.ZipFile(io.BytesIO(file.getvalue().replace(b"x" * len(raw), raw)))
    assert [found for found, _ in zip_members(package)] == [name]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["TUG", '"TUG', 'TUG"', '"A, B"', '"', '5" GUN']), max_size=8))
def test_a_stray_quote_never_hides_a_row(names):
    content = "image,tag,n\n" + "".join(f"a,{name},{n}\n" for n, name in enumerate(names))
    bad = []
    rows = read(content, on_bad_line=lambda line, _: bad.append(line - 2))
    assert bad == [n for n, name in enumerate(names) if name in ('"TUG', '"')]
    assert sorted(bad + [int(row["n"]) for row in rows]) == list(range(len(names)))
    if bad:
        with pytest.raises(InputError, match=f"Line {bad[0] + 2} "):
            read(content)


def test_what_was_not_used_is_named():
    unused = Unused()
    read("image,Hull Colour,Label,empty,\na,red,b,,\nc,,d,,x\n", unused=unused)
    for line in (2, 3):
        unused.add_row(f"Line {line}", "It has no time.")
        unused.add_value("types", "raft")
    assert unused.notes() == [
        "These columns were not used: 'Hull Colour', 'column 5'.",
        "Line 2, and 1 more like it: It has no time.",
        "These types were not understood: 'raft'.",
    ]


@pytest.mark.parametrize(
    ("cells", "day_first"),
    [(["1/2/2022 0:05", "", "1/13/2022 0:05"], False), (["n/a", "1-2-22", "13-2-22"], True),
     (["1/2/2022"], None), (["13/1/2022", "1/13/2022"], None), (["2022-01-13"], None)],
)  # fmt: skip
def test_a_file_settles_its_own_order_of_day_and_month(cells, day_first):
    assert day_order(cells) is day_first


@pytest.mark.parametrize("text", ["14:30 06/05/2024", "Mon 6/5/24", "06 05 2024", "06-05-2024T10"])
def test_an_unclear_order_is_refused_wherever_the_date_stands(text):
    with pytest.raises(InputError, match="day/month"):
        parse_time(text)


@pytest.mark.parametrize(
    ("day", "time"),
    [("2022-01-23", "00:00:07"), ("23/01/2022", "0:00:07"), ("2022-01-23T00:00:00", "00:00:07"),
     ("20220123", "000007"), ("23 Jan 2022", "12:00:07 AM"), ("2022-01-23 00:00:07", ""),
     ("2022-01-23", "2022-01-23T00:00:07Z"), ("", "1642896007"), ("", "1642896007000"),
     ("", "1642896007000.0"), ("", "2022:01:23 00:00:07"), ("23. 1. 2022", "00:00:07")],
)  # fmt: skip
def test_a_time_may_be_in_two_cells_or_counted_from_1970(day, time):
    assert parse_time(join_date_and_time(day, time)) == datetime(2022, 1, 23, 0, 0, 7, tzinfo=UTC)


@pytest.mark.parametrize("text", ["21 May 2024", "May 21st, 2024", "2024-05-21T00:30+02:00"])
def test_a_date_is_the_day_as_written(text):
    assert parse_date(text) == date(2024, 5, 21)


@settings(derandomize=True, deadline=None)
@given(
    st.integers(0, 89), st.integers(0, 59), st.integers(0, 59), st.booleans(),
    st.sampled_from([
        "{d}°{m}'{s}\"{h}", "{h} {d}° {m}\u2019 {s}”", "{d} {m} {s} {h}", "{sign}{d}:{m}:{s}",
        "{d} deg {m}' {s}.0\" {h}", "{d}°{minutes:.7f}'{h}", "{degrees:.8f} {h}",
        "{sign}{degrees:.8f}°", "{sign}{degrees:.9e}",
    ]),
    st.sampled_from(".,"),
)  # fmt: skip
def test_coordinates_are_read_in_any_usual_notation(d, m, s, is_negative, notation, mark):
    degrees = d + m / 60 + s / 3600
    for parse, letters in ((parse_latitude, "NS"), (parse_longitude, "ew")):
        text = notation.format(
            d=d, m=m, s=s, minutes=m + s / 60, degrees=degrees,
            h=letters[is_negative], sign="-" * is_negative,
        ).replace(".", mark)  # fmt: skip
        assert parse(text) == pytest.approx(-degrees if is_negative else degrees, abs=1e-7)


@pytest.mark.parametrize("text", ["8.25 E", "-55 S", "N 55 S", "55°61'", "55.5 8.2", "nan", ""])
def test_what_is_no_latitude_is_refused(text):
    with pytest.raises(InputError, match="not a latitude"):
        parse_latitude(text)
