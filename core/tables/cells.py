"""Numbers and times in the spellings that spreadsheets give them."""

import math
import re
from datetime import UTC, datetime

from core.errors import InputError

YEAR_LAST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2\d{2}(\d{2})?\b")
OFFSET_WITHOUT_SIGN = re.compile(r":\d\d(\.\d+)? \d\d:\d\d$")  # A URL turns + into a space.
# A time that leaves out part of its date would take that part from the parser's default.
DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


def parse_number(text: str) -> float:
    """A comma is a decimal mark: no quantity that Shipsight reads has thousands separators."""
    try:
        number = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"'{text}' is not a number.")
    return number


def parse_time(text: str, day_first: bool | None = None) -> datetime:
    """In UTC, which a time without a zone is taken to be.

    01/02/2024 is refused unless `day_first` says how the file's format orders it.
    """
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_loosely(text, day_first)
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (OverflowError, ValueError):
        raise InputError(f"'{text}' is not a date and time.") from None


def _parse_loosely(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser

    if year_last := YEAR_LAST.match(text):
        first, mark, second = int(year_last[1]), year_last[2], int(year_last[3])
        if mark == ".":  # Only countries that put the day first write dates with dots.
            day_first = True
        if day_first is None and first != second and max(first, second) <= 12:
            raise InputError(f"'{text}' could be day/month or month/day. Write it as YYYY-MM-DD.")
    # Left to itself, dateutil reads UTC+2 as two hours behind, and PST as no zone at all.
    spelled = re.sub(r"(?:UTC|GMT)\s*(?=[+-]\d)", "", text, flags=re.IGNORECASE)
    unclear = InputError(f"'{text}' has an unclear time zone. Write it as an offset, like +02:00.")
    if OFFSET_WITHOUT_SIGN.search(text):
        raise unclear

    def zone(name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise unclear
        return offset

    try:
        moments = [
            parser.parse(
                spelled, default=default, dayfirst=bool(year_last and day_first), tzinfos=zone
            )
            for default in DEFAULTS
        ]
    except (ValueError, OverflowError, ArithmeticError):
        moments = []
    if not moments or moments[0].date() != moments[1].date():
        raise InputError(f"'{text}' is not a date and time.")
    return moments[0]
