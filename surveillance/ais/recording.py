"""What an AIS file holds, whatever its format."""

import math
import struct
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

# Seconds since 1970, degrees, knots. A speed or course that is not available is NaN.
REPORT = np.dtype(
    [
        ("mmsi", "<u4"), ("time", "<u4"), ("longitude", "<f8"), ("latitude", "<f8"),
        ("speed", "<f4"), ("course", "<f4"),
    ]
)  # fmt: skip
_PACKED_REPORT = struct.Struct("<IIddff")
EARLIEST, LATEST = 946_684_800, 4_102_444_800  # The years 2000 and 2100.
SHOWN_PROBLEMS = 5


class Particulars(NamedTuple):
    """What a vessel says of itself. Empty or zero where it says nothing."""

    name: str = ""
    type: str = ""  # A slug of the default tagset.
    length_m: float = 0

    def over(self, older: "Particulars") -> "Particulars":
        return Particulars(
            self.name or older.name, self.type or older.type, self.length_m or older.length_m
        )


@dataclass
class Recording:
    """Readers fill it line by line. `keep(time)` can thin out a file that is read for a moment."""

    keep: Callable[[float], bool] = lambda time: True
    vessels: dict[int, Particulars] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    _packed: bytearray = field(default_factory=bytearray)

    @property
    def reports(self) -> np.ndarray:
        return np.frombuffer(self._packed, REPORT)

    def add_report(
        self,
        mmsi: int,
        time: float | None,
        position: tuple[float, float],
        speed: float,
        course: float,
    ) -> None:
        """AIS says "not available" with longitude 181, latitude 91, 102.3 knots and course 360."""
        longitude, latitude = position
        if not is_vessel(mmsi):
            self.counts["not_from_vessels"] += 1
        elif not (abs(longitude) <= 180 and abs(latitude) <= 90) or longitude == latitude == 0:
            self.counts["without_position"] += 1
        elif time is None or not EARLIEST <= time < LATEST:
            self.counts["without_time"] += 1
        else:
            self.counts["reports"] += 1
            if self.keep(time):
                if mmsi not in self.vessels:
                    self.vessels[mmsi] = Particulars()
                speed = speed if 0 <= speed < 102.15 else math.nan
                course = course if 0 <= course < 360 else math.nan
                self._packed += _PACKED_REPORT.pack(mmsi, round(time), *position, speed, course)

    def add_particulars(self, mmsi: int, particulars: Particulars) -> None:
        known = self.vessels.get(mmsi)
        if particulars != known and is_vessel(mmsi):
            self.vessels[mmsi] = particulars.over(known) if known else particulars

    def why_empty(self) -> str:
        if self.counts["without_time"]:
            return (
                "The AIS reports have no times. An NMEA log needs tag blocks, time stamps, "
                "$PGHP lines or a base station's reports."
            )
        return " ".join(
            ["The file holds no AIS reports of vessels' positions.", *self.problems[:1]]
        )

    def add_bad_line(self, line: int, fault: str) -> None:
        self.counts["bad_lines"] += 1
        if len(self.problems) < SHOWN_PROBLEMS:
            self.problems.append(f"Line {line}: {fault[:200]}")


def is_vessel(mmsi: int) -> bool:
    """Not a coast station (00...), an aircraft (111...), a beacon (97...) or a buoy (99...)."""
    return 10_000_000 <= mmsi < 990_000_000 and mmsi // 10**6 != 111 and mmsi // 10**7 != 97


def particulars_of(name: str, type: str, length_m: float) -> Particulars:
    """Clean what a transponder sent: it pads names with @, and its length may be nonsense."""
    return Particulars(
        name.replace("@", " ").strip()[:100], type, length_m if 0 < length_m < 500 else 0
    )
