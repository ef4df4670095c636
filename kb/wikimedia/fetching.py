"""Step a fetching job through the types, so that it resumes where an outage stopped it."""

from collections.abc import Iterator
from typing import Any

from core import contact
from core.jobs import Run, enqueue
from core.models import UNFINISHED, Job, User
from core.outbound import require_online
from kb.models import ShipType

TURN_SECONDS = 5


def start_fetch(job_name: str, user: User, given_contact: str | None) -> Job:
    """The job that fetches for all types: the one under way, or else a new one.

    A contact, if one is given, is remembered, and a job under way uses it too.
    """
    require_online()
    if given_contact is not None:
        contact.remember(given_contact)
    under_way = Job.objects.filter(name=job_name, status__in=UNFINISHED)
    return under_way.exclude(args__has_key="slugs").first() or enqueue(job_name, user=user)


def types_to_fetch(run: Run, note: str) -> Iterator[ShipType]:
    """The type to work on at each step: the same one until the job checkpoints `after=` its id."""
    types = ShipType.objects.select_related("parent").order_by("id")
    if slugs := run.args.get("slugs"):
        types = types.filter(slug__in=slugs)
    total = types.count()

    def next_type() -> ShipType | None:
        remaining = types.filter(id__gt=run.args.get("after", 0))
        run.progress(max(total - remaining.count(), 0), total, note)
        return remaining.first()

    return run.take_turn(iter(next_type, None), TURN_SECONDS)


def resumed_result(run: Run, **initial: Any) -> dict[str, Any]:
    """The result at the job's last checkpoint, which is also reported as its result so far."""
    result = initial | run.args.get("result", {})
    run.report(result)
    return result


def added_up(result: dict[str, Any], **more: Any) -> dict[str, Any]:
    """A copy with more counts and problems, to be reported only once its step is committed."""
    return result | {name: result[name] + value for name, value in more.items()}
