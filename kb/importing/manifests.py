"""Read a table that lists photos with their tags, captions, credit and position."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from core import tables
from core.errors import InputError
from core.tables import Row, Unused
from kb.images.store import Details
from kb.types.tagset import TypeNames

ALIASES = {
    "image": ["file", "filename", "file name", "path", "file path", "image path", "photo", "name"],
    "tag": ["tags", "type", "label", "labels", "class", "category"],
    "caption": ["description", "title"],
    "source": ["source url", "url"],
    "author": ["photographer", "creator", "credit"],
    "licence": ["license"],
    "latitude": ["lat"],
    "longitude": ["lon", "lng", "long"],
    "taken_at": ["taken", "date taken", "datetime", "date time", "timestamp", "date"],
    "time": ["time taken"],
}
TAG_SEPARATORS = re.compile(r"[,;|]")
ROBOFLOW_TABLE = "_classes.csv"
ROBOFLOW_NO_CLASS = "unlabeled"
TICKS = {"1", "1.0", "true", "yes", "x"}
BLANKS = {"", "0", "0.0", "false", "no"}

Value = TypeVar("Value")


@dataclass(frozen=True)
class ManifestRow:
    path: str
    tags: tuple[str, ...]
    details: Details


def read_manifest(table: Path | IO[bytes], name: str) -> tuple[list[ManifestRow], list[str]]:
    """The rows of the manifest with this file name, and notes on what in it was not used."""
    unused = Unused()
    classes = _class_columns(table, name)
    columns: dict[str, list[str]] = {column: [] for column in classes}
    day_first = tables.day_order(map(_time_text, tables.read_table(table, ["image"], ALIASES)))
    parsed_rows = []
    for row in tables.read_table(table, ["image"], ALIASES | columns, unused=unused):
        try:
            if not row["image"]:
                raise InputError("The image column is empty.")
            ticked = [title for column, title in classes.items() if row[column].lower() in TICKS]
            tags = (*split_tags(row["tag"]), *ticked)
            parsed_rows.append(ManifestRow(row["image"], tags, _details(row, day_first)))
        except InputError as error:
            raise InputError(f"Line {row.line} of the manifest: {error}") from None
    return parsed_rows, [f"{name}: {note}" for note in unused.notes()]


def split_tags(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, TAG_SEPARATORS.split(text))))


def _class_columns(table: Path | IO[bytes], name: str) -> dict[str, str]:
    """The titles of the columns that each stand for a type, and hold only ticks and blanks."""
    header = tables.read_header(table, ["image"], ALIASES)
    classes = {column: title for column, title in header.items() if column not in ALIASES}
    if name.lower().endswith(ROBOFLOW_TABLE):
        classes.pop(ROBOFLOW_NO_CLASS, None)
    elif classes:
        types = TypeNames()
        classes = {column: title for column, title in classes.items() if types.find(title)}
    allowed = TICKS | BLANKS
    for row in tables.read_table(table, ["image"], ALIASES) if classes else ():
        classes = {key: title for key, title in classes.items() if row[key].lower() in allowed}
    return classes


def _time_text(row: Row) -> str:
    day, time = ("" if tables.is_missing(row[key]) else row[key] for key in ("taken_at", "time"))
    return tables.join_date_and_time(day, time)


def _details(row: Row, day_first: bool | None) -> Details:
    def parsed(text: str, parse: Callable[[str], Value]) -> Value | None:
        return None if tables.is_missing(text) else parse(text)

    return Details(
        caption=row["caption"],
        source=row["source"],
        author=row["author"],
        licence=row["licence"],
        latitude=parsed(row["latitude"], tables.parse_latitude),
        longitude=parsed(row["longitude"], tables.parse_longitude),
        taken_at=parsed(_time_text(row), lambda text: tables.parse_time(text, day_first)),
    )
