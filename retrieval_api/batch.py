"""Classify many photos into a table, by command or as a job. The photos are not kept."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.urls import reverse

from core.errors import InputError
from core.jobs import Run, enqueue
from core.models import Job, User
from core.storage import stored_names
from kb import uploads
from kb.sources import Entry
from kb.types import load_tree
from retrieval_api.answers import class_as_cells
from retrieval_api.query import check_slugs

HEADER = ("image", "class", "confidence", "runner_up", "runner_up_confidence", "reason")
ROOT = "classifications"
TURN_SECONDS = 20

Row = Sequence[Any]


def classify(entries: Sequence[Entry], among: Sequence[str] = ()) -> Iterator[Row]:
    """One row a file. Where it has no class, the last cell says why."""
    from retrieval_api import catalogue, photos
    from retrieval_api.search import NO_VESSEL_IN_PICTURE

    if not entries:
        raise InputError("There are no photos to classify.")
    now = catalogue.latest()
    check_slugs(now.tree, "among", among)

    def row(photo: photos.Photo) -> Row:
        if photo.embedding is None:
            return (photo.entry.name, "", "", "", "", photo.problem)
        decision = now.decide(now.classify(photo.embedding[None])[0], among)
        best = decision.predicted
        others = (each for each in decision.classes if best and each.slug != best.slug)
        cells = (*class_as_cells(best), *class_as_cells(next(others, None)))
        return (photo.entry.name, *cells, "" if best else NO_VESSEL_IN_PICTURE)

    return map(row, photos.embedded(entries))


def start(files: Sequence[UploadedFile], among: Sequence[str], user: User) -> Job:
    """Classify uploaded photos and archives in the background."""
    check_slugs(load_tree(), "among", among)
    return enqueue("classify", {"archives": uploads.park(files), "among": list(among)}, user=user)


def table(job: Job) -> Iterator[Row]:
    """The rows of a finished job."""
    for first in job.args["parts"]:
        with default_storage.open(f"{ROOT}/{job.id}/{first}.json") as part:
            yield from json.load(part)


def classify_uploads(run: Run) -> dict[str, Any]:
    """The job. Each turn stores one part of the table, so a crash loses one turn at most."""
    try:
        if not run.args.get("is_classified"):
            _take_turn(run)
    except InputError:
        uploads.remove(run.args["archives"])
        raise
    if run.args["is_classified"]:
        uploads.remove(run.args["archives"])
        _remove_expired_tables()
    else:
        run.again()
    return run.args["counts"] | {"url": reverse("api-classification", args=[run.job.id])}


def _take_turn(run: Run) -> None:
    counts = {"classified": 0, "without_class": 0} | run.args.get("counts", {})
    first, started = sum(counts.values()), time.monotonic()
    rows = []
    with ExitStack() as opened:
        sources = [uploads.open_parked(parked, opened) for parked in run.args["archives"]]
        entries = [entry for source in sources for entry in source.entries]
        # Each turn lists the archives again, so it must last long enough to repay that.
        ends_at = started + max(TURN_SECONDS, 10 * (time.monotonic() - started))
        for row in classify(entries[first:], run.args["among"]):
            rows.append(row)
            counts["classified" if row[1] else "without_class"] += 1
            run.progress(first + len(rows), len(entries), "Classifying")
            if time.monotonic() > ends_at:
                break
    part = ContentFile(json.dumps(rows).encode())
    default_storage.save(f"{ROOT}/{run.job.id}/{first}.json", part)
    run.checkpoint(
        counts=counts,
        parts=[*run.args.get("parts", []), first],
        is_classified=first + len(rows) == len(entries),
    )


def _remove_expired_tables() -> None:
    """A table is kept for as long as its job is."""
    names = list(stored_names(ROOT))
    jobs = {str(id) for id in Job.objects.filter(name="classify").values_list("id", flat=True)}
    for name in names:
        if name.split("/")[1] not in jobs:
            default_storage.delete(name)
