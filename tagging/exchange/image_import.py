"""Import photos together with the tags that their folders or manifest give them."""

import re
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from typing import Any

from django.urls import reverse

from core.database.locks import write_lock
from core.errors import InputError
from core.jobs import Run
from core.progress import Progress
from core.tables import TABLE_SUFFIXES
from kb.images import store
from kb.importing import uploads
from kb.importing.photo_batches import PhotoBatch, stored_batches
from kb.importing.sources import ImportEntry, Source, apply_manifests
from kb.models import ShipType
from kb.types.tagset import TypeNames
from tagging.exchange.bulk_votes import cast_source_votes

TURN_SECONDS = 15
PROBLEMS_KEPT = 200


@dataclass
class ImportCounts:
    added: int = 0
    already_there: int = 0
    tagged: int = 0
    failed: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def done(self) -> int:
        return self.added + self.already_there + self.failed


def tagged_entries(
    source: Source, tag_by_folder: bool, create_types: bool, tags: tuple[str, ...] = ()
) -> tuple[list[ImportEntry], dict[str, ShipType]]:
    """The entries with all their tags, and each tag's type. An unknown tag stops the import."""
    if not source.entries:
        raise InputError(f"There are no photos in {source.name}.")
    names = TypeNames()

    @cache
    def folder_tag(folder: str) -> tuple[str, ...]:
        """The innermost folder that names a type, or else the innermost one, to be refused."""
        folders = [name for name in reversed(folder.split("/")) if name]
        known = [name for name in (*folders, source.name) if names.find(name)]
        is_imagenet = re.fullmatch(r"n\d{8}", source.name)
        return tuple(known or folders or ([source.name] if is_imagenet else []))[:1]

    def all_tags(entry: ImportEntry) -> tuple[str, ...]:
        from_folder = tag_by_folder and not entry.tags
        return (*tags, *(folder_tag(entry.name.rpartition("/")[0]) if from_folder else entry.tags))

    entries = [replace(entry, tags=all_tags(entry)) for entry in source.entries]
    used = {tag for entry in entries for tag in entry.tags}
    if tag_by_folder and not used and not source.is_damaged:
        raise InputError(f"{source.name} has no folders to take tags from.")
    return entries, names.resolve(used, create_types)


def import_entries(
    entries: list[ImportEntry],
    types: dict[str, ShipType],
    voter: str,
    counts: ImportCounts,
    progress: Progress,
) -> Generator[None, None, None]:
    """Import what `counts` has not counted yet, pausing after each batch is committed."""
    batches = stored_batches(
        entries[counts.done :],
        lambda done: progress(counts.done + done, len(entries), "Importing"),
    )
    with closing(batches):
        for batch in batches:
            _record(batch, types, voter, counts)
            yield


def _record(
    batch: PhotoBatch, types: dict[str, ShipType], voter: str, counts: ImportCounts
) -> None:
    with write_lock():
        stored, added = store.record(batch.stored_photos)
        votes: dict[int, list[ShipType]] = defaultdict(list)
        for entry, photo in batch.stored:
            if entry.tags and photo.sha256 in stored:
                votes[stored[photo.sha256].id] += (types[tag] for tag in entry.tags)
        if votes:
            cast_source_votes(voter, votes)
    counts.added += added
    counts.already_there += len(batch.stored) - added
    counts.tagged += len(votes)
    counts.failed += len(batch.problems)
    counts.problems += batch.problems


def unused_notes(source: Source) -> list[str]:
    """Sentences on the files and manifest columns that the import did not use."""
    if not source.sidecars:
        return source.notes
    more = f" and {len(source.sidecars) - 5:,} more" if len(source.sidecars) > 5 else ""
    notes = [f"Passed over, since they are not photos: {', '.join(source.sidecars[:5])}{more}."]
    if any(name.lower().endswith(TABLE_SUFFIXES) for name in source.sidecars):
        notes.append(
            "To use a table of tags and captions, import it by its own path, "
            "or upload it as manifest.csv with its photos."
        )
    return source.notes + notes


def import_uploads(run: Run) -> dict[str, Any]:
    """The job behind the upload page and `POST imports/`."""
    run.progress(ImportCounts(**run.args.get("tally", {})).done, run.job.total, "Importing")
    uploads.work_through(run, _import_turn, "is_imported")
    return run.args["tally"] | {"url": reverse("images")}


def _import_turn(run: Run, sources: list[Source]) -> bool:
    """Import for one turn, and return whether all is imported."""
    counts = ImportCounts(**run.args.get("tally", {}))
    entries: list[ImportEntry] = []
    types: dict[str, ShipType] = {}
    apply_manifests(sources)
    notes = [note for source in sources for note in unused_notes(source)]
    # A manifest or a readme that was chosen beside an archive is a source without photos.
    for source in [source for source in sources if source.entries] or sources:
        more_entries, more_types = tagged_entries(
            source, run.args["tag_by_folder"], run.args["create_types"], tuple(run.args["tags"])
        )
        entries += more_entries
        types |= more_types
    with closing(import_entries(entries, types, run.args["source"], counts, run.progress)) as steps:
        # Each turn lists the archives again, so it must last long enough to repay that.
        for _ in run.take_turn(steps, TURN_SECONDS, repay_setup=True):
            del counts.problems[PROBLEMS_KEPT:]
            run.report(asdict(counts) | {"url": reverse("images")})
            run.progress(counts.done, len(entries), "Importing")
            run.checkpoint(tally=asdict(counts))
    if counts.done < len(entries):
        return False
    counts.problems += notes
    run.args |= {"tally": asdict(counts)}
    return True
