"""AIS as a table: NOAA's columns, old and new, and the Danish Maritime Authority's."""

import math
from functools import lru_cache
from typing import IO

from core.errors import InputError
from core.tables import parse_number, read_table
from surveillance.ais.recording import Particulars, Recording, particulars_of
from surveillance.ais.vessel_types import slug_for
from surveillance.times import parse_moment

REQUIRED = ("mmsi", "time", "latitude", "longitude")
ALIASES = {
    "time": ("BaseDateTime", "base_date_time", "Timestamp", "datetime"),
    "latitude": ("LAT",),
    "longitude": ("LON", "long", "lng"),
    "sog": ("speed",),
    "cog": ("course",),
    "name": ("VesselName", "vessel_name"),
    # Beside one of the others, a plain "type" is that of the message.
    "vessel_type": ("VesselType", "Ship type", "shiptype", "type"),
}


def read_rows(file: IO[bytes], recording: Recording) -> None:
    for row in read_table(file, REQUIRED, ALIASES, recording.add_bad_line):
        try:
            mmsi = _mmsi(row["mmsi"])
            # Danish files, known by this column, put the day first.
            time = _seconds(row["time"], "type_of_mobile" in row or None) if row["time"] else None
            position = _number(row["longitude"]), _number(row["latitude"])
            speed, course = _number(row["sog"]), _number(row["cog"])
            if "latitude" not in row or "longitude" not in row:
                raise InputError("It is cut short.")
        except InputError as error:
            recording.add_bad_line(row.line, str(error))
            continue
        recording.add_report(mmsi, time, position, speed, course)
        recording.add_particulars(
            mmsi, _particulars(row["name"], row["vessel_type"], row["length"])
        )


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan if text.lower() in ("", "na", "n/a", "null", "-") else parse_number(text)


# The same few cells come back on line after line.
@lru_cache(2**16)
def _mmsi(text: str) -> int:
    digits = text.removesuffix(".0")
    if not (digits.isdecimal() and len(digits) <= 10):
        raise InputError(f"'{text}' is not an MMSI.")
    return int(digits)


@lru_cache(2**17)
def _seconds(text: str, day_first: bool | None) -> float:
    if len(text) == 10 and text.isdecimal():
        return float(text)
    return parse_moment(text, day_first).timestamp()


@lru_cache(2**16)
def _particulars(name: str, type: str, length: str) -> Particulars:
    try:
        length_m = _number(length)
    except InputError:
        length_m = 0
    return particulars_of(name, slug_for(type), length_m)
