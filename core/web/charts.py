"""Charts drawn on the server. Show one with `{% include chart.template %}` and charts/charts.css.

Shapes are SVG in percent and words are HTML, so a chart fits any width and its text can be read
aloud, searched and copied.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Mark:
    label: str
    value: float
    url: str = ""
    text: str = ""  # Shown for the value; by default the whole number.
    tone: str = "accent"  # Or good, warn, bad, soft, muted, dark.
    start: float = 0  # In percent, as are the next two; set by the functions below.
    size: float = 0
    breadth: float = 0


@dataclass(frozen=True)
class Chart:
    template: str
    title: str
    marks: list[Mark]
    top: str = ""


def bars(title: str, marks: Iterable[Mark], top: float | None = None) -> Chart:
    """One horizontal bar a mark. `top` is the value of a full bar; by default the largest."""
    marks = list(marks)
    top = top or max((mark.value for mark in marks), default=0)
    return Chart("charts/bars.html", title, [_sized(mark, top) for mark in marks])


def columns(title: str, marks: Iterable[Mark]) -> Chart:
    """Upright bars side by side, as for days. Only the first and last are labelled."""
    marks = list(marks)
    top = max((mark.value for mark in marks), default=0)
    step = 100 / max(len(marks), 1)
    placed = [
        replace(
            _sized(mark, top), start=round((place + 0.1) * step, 2), breadth=round(0.8 * step, 2)
        )
        for place, mark in enumerate(marks)
    ]
    return Chart("charts/columns.html", title, placed, f"{top:,.0f}")


def parts(title: str, marks: Iterable[Mark]) -> Chart:
    """One bar split into its parts, with a legend. Empty parts are left out."""
    marks = [mark for mark in marks if mark.value]
    total, start, placed = sum(mark.value for mark in marks), 0.0, []
    for mark in marks:
        placed.append(replace(_sized(mark, total), start=round(start, 2)))
        start += 100 * mark.value / total
    return Chart("charts/parts.html", title, placed)


def _sized(mark: Mark, top: float) -> Mark:
    size = round(100 * max(mark.value, 0) / top, 2) if top else 0
    return replace(mark, size=min(size, 100), text=mark.text or f"{mark.value:,.0f}")
