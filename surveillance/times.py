"""The time of a scene or of an AIS report."""

import re
from datetime import datetime

from core.errors import InputError
from core.tables import parse_time

TIME_OF_DAY = re.compile(r"\d:\d|\dT\d|^\d{8}[_ ]\d|^\d{10}")  # The last is Unix time.


def parse_moment(text: str, day_first: bool | None = None) -> datetime:
    """A bare date is refused: read as midnight, it would put every ship in the wrong place."""
    moment = parse_time(text, day_first)
    if not TIME_OF_DAY.search(text):
        raise InputError(f"'{text}' has no time of day.")
    return moment
