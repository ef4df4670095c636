"""Step a fetching job through the types, so that it resumes where an outage stopped it."""

import time
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from core.jobs import Run, run_to_end
from kb.models import ShipType
from kb.types import TypeNames

CHUNK_SECONDS = 5


def each_type(
    run: Run, types: QuerySet[ShipType], note: str, result: dict[str, Any]
) -> Iterator[ShipType]:
    """The types that the job has yet to do. `result` is saved after each, as `args["result"]`."""
    if slugs := run.args.get("slugs"):
        types = types.filter(slug__in=slugs)
    total = types.count()
    remaining = list(types.filter(id__gt=run.args.get("after", 0)).order_by("id"))
    chunk_ends = time.monotonic() + CHUNK_SECONDS
    for done, ship_type in enumerate(remaining, start=total - len(remaining)):
        run.progress(done, total, note)
        if time.monotonic() > chunk_ends:
            run.again()
            return
        yield ship_type
        run.checkpoint(after=ship_type.id, result=result)
    run.progress(total, total, note)


def fetch_now(job_name: str, type_names: list[str], **args: Any) -> dict[str, Any]:
    """Run a fetching job to its end, for the named types or else for all."""
    from core.outbound import require_online

    require_online()
    if type_names:
        args["slugs"] = [t.slug for t in TypeNames().resolve(type_names).values()]
    return run_to_end(job_name, args)
