"""Which alerts must be worked out again after a change."""

from datetime import timedelta
from typing import Any

from core.jobs import enqueue
from surveillance.models import AisFile, Rule, Ship

# A track, or a scene's coverage, may rest on reports this far from it in time.
OVERLAP = timedelta(hours=1)


def zones_changed() -> None:
    for name in ("check_scenes", "check_tracks", "check_photos"):
        enqueue(name)


def type_changed(created: bool = False, **_: Any) -> None:
    """A type that is moved or merged may come under a rule, or leave it."""
    if not created and (Rule.objects.exists() or Ship.objects.exists()):
        zones_changed()


def ais_changed(file: AisFile | None) -> None:
    """Check the time that a file spans, or all time."""
    span = {}
    if file and file.starts_at and file.ends_at:
        start, end = file.starts_at - OVERLAP, file.ends_at + OVERLAP
        span = {"start": start.isoformat(), "end": end.isoformat()}
    for name in ("check_scenes", "check_tracks"):
        enqueue(name, span)
