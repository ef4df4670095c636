"""Read a table that lists photos with their tags, captions, credit and position."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TypeVar

from core.errors import InputError
from core.tables import Row, parse_number, parse_time, read_table
from kb.images import Details

ALIASES = {
    "image": ["file", "filename", "file name", "path", "file path", "image path", "photo", "name"],
    "tag": ["tags", "type", "label", "labels", "class", "category"],
    "caption": ["description", "title"],
    "source": ["source url", "url"],
    "author": ["photographer", "creator", "credit"],
    "licence": ["license"],
    "latitude": ["lat"],
    "longitude": ["lon", "lng", "long"],
    "taken_at": ["taken", "time", "date"],
}
TAG_SEPARATORS = re.compile(r"[,;|]")
NOT_AVAILABLE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")

Value = TypeVar("Value")


@dataclass(frozen=True)
class Listing:
    path: str
    tags: tuple[str, ...]
    details: Details


def read_manifest(table: Path | IO[bytes]) -> Iterator[Listing]:
    for row in read_table(table, ["image"], ALIASES):
        try:
            if not row["image"]:
                raise InputError("The image column is empty.")
            yield Listing(row["image"], split_tags(row["tag"]), _details(row))
        except InputError as error:
            raise InputError(f"Line {row.line} of the manifest: {error}") from None


def split_tags(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, TAG_SEPARATORS.split(text))))


def _details(row: Row) -> Details:
    def parsed(column: str, parse: Callable[[str], Value]) -> Value | None:
        return None if row[column].casefold() in NOT_AVAILABLE else parse(row[column])

    return Details(
        caption=row["caption"],
        source=row["source"],
        author=row["author"],
        licence=row["licence"],
        latitude=parsed("latitude", parse_number),
        longitude=parsed("longitude", parse_number),
        taken_at=parsed("taken_at", parse_time),
    )
