"""Numbers and coordinates, as people and spreadsheets write them."""

import math
import re

from core.errors import InputError

NOT_AVAILABLE = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_PART = r"\d{1,3}(?:[.,]\d+)?"
# 55°30'12"N, N 55° 30.2', 55 30 12 N, 55:30:12, 37.81 N or -8.25°.
COORDINATE = re.compile(
    rf"""(?P<before>[NSEW])?\s*(?P<sign>[-+])?(?P<degrees>{_PART})
    (?:(?:\s*(?:[°º˚:-]|deg)\s*|\s+)(?P<minutes>{_PART})
        (?:(?:\s*['′’´:-]\s*|\s+)(?P<seconds>{_PART})\s*(?:["″”]|['′’´]{{2}})?|\s*['′’´])?
    |\s*(?:[°º˚]|deg))?
    \s*(?P<after>[NSEW])?""",  # noqa: RUF001
    re.VERBOSE | re.IGNORECASE,
)


def is_missing(text: str) -> bool:
    """Whether a cell is empty, or says that it has no value."""
    return text.casefold() in NOT_AVAILABLE


def parse_number(text: str) -> float:
    """A comma is a decimal mark: no quantity that Shipsight reads has thousands separators."""
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"'{text}' is not a number.")
    return number


def parse_latitude(text: str) -> float:
    """Degrees north, from decimal degrees or degrees, minutes and seconds. Not range-checked."""
    return _parse_coordinate(text, "latitude", "NS")


def parse_longitude(text: str) -> float:
    """Degrees east, from decimal degrees or degrees, minutes and seconds. Not range-checked."""
    return _parse_coordinate(text, "longitude", "EW")


def _parse_coordinate(text: str, axis: str, hemispheres: str) -> float:
    refusal = InputError(
        f"'{text}' is not a {axis}. Write it like 55.5033 or 55°30'12\"{hemispheres[0]}."
    )
    match = COORDINATE.fullmatch(" ".join(text.split()).replace("\N{MINUS SIGN}", "-"))
    if match is None:
        try:
            return parse_number(text)
        except InputError:
            raise refusal from None
    parts = [parse_number(part) for part in match.group("degrees", "minutes", "seconds") if part]
    letters = [letter.upper() for letter in match.group("before", "after") if letter]
    if (
        len(letters) + (match["sign"] == "-") > 1
        or any(letter not in hemispheres for letter in letters)
        or any(part >= 60 for part in parts[1:])
        or any(not part.is_integer() for part in parts[:-1])
    ):
        raise refusal
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return -degrees if match["sign"] == "-" or hemispheres[1] in letters else degrees
