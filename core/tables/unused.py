"""What an import left out of its file, so that nothing is dropped without a word."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice

SHOWN = 20  # Names in one note, and notes on rows.
SHOWN_CHARACTERS = 200
VALUES_KEPT = 1000  # Of one kind: a column of junk must not fill the memory.


@dataclass
class Unused:
    """Readers fill it, and `notes` words it for the `problems` of the import's result."""

    columns: dict[str, None] = field(default_factory=dict)  # An ordered set.
    rows: Counter[str] = field(default_factory=Counter)  # By reason.
    first_places: dict[str, str] = field(default_factory=dict)  # By reason.
    values: dict[str, dict[str, None]] = field(default_factory=dict)  # By kind.

    def add_columns(self, titles: Iterable[str]) -> None:
        self.columns |= dict.fromkeys(titles)

    def add_row(self, place: str, reason: str) -> None:
        """Such as ("Line 7", "It has no tag."). Rows with the same reason share a note."""
        if reason not in self.rows and len(self.rows) >= SHOWN:
            reason = "It was not used, for another reason."
        self.rows[reason] += 1
        self.first_places.setdefault(reason, place)

    def add_value(self, kind: str, text: str) -> None:
        """Such as ("vessel types", "Hovercraft")."""
        known = self.values.setdefault(kind, {})
        if len(known) < VALUES_KEPT:
            known[text[:SHOWN_CHARACTERS]] = None

    def notes(self) -> list[str]:
        notes = [f"These columns were not used: {_list(self.columns)}."] if self.columns else []
        for reason, count in self.rows.items():
            more = f", and {count - 1:,} more like it" if count > 1 else ""
            notes.append(f"{self.first_places[reason]}{more}: {reason[:SHOWN_CHARACTERS]}")
        for kind, texts in self.values.items():
            notes.append(f"These {kind} were not understood: {_list(texts)}.")
        return notes


def _list(names: Collection[str]) -> str:
    shown = ", ".join(f"'{name[:SHOWN_CHARACTERS]}'" for name in islice(names, SHOWN))
    return f"{shown} and more" if len(names) > SHOWN else shown
