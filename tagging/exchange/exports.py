"""Votes and consensus as CSV, JSON and class folders. Everything is streamed.

Tables are read with raw SQL, since building a model instance for each row would dominate the time.
"""

import io
import json
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Count

from core.database import sql
from core.errors import InputError
from core.progress import Progress
from core.tables import csv_lines
from kb.images.names import file_key
from kb.models import Image, ImageAlias, ShipType
from tagging.models import WHOLE_PHOTOS, ConsensusTag, Verdict
from tagging.queue import entries

IMAGES_A_QUERY = 2000
NO_SHIP = Verdict.NOT_A_SHIP.value


def catch_up() -> None:
    """Compute the consensus of the latest votes, if the worker has not got to them."""
    if entries.is_consensus_due():
        from tagging.consensus.recompute import recompute_until_stored

        recompute_until_stored()


def as_csv(consensus: bool) -> Iterator[str]:
    if consensus:
        return csv_lines(
            ("image", "tag", "confidence"),
            (
                (record["image"], tag["tag"], tag["confidence"])
                for record in records(with_votes=False)
                for tag in record["consensus"][:1]
            ),
        )
    return csv_lines(
        ("image", "annotator", "tag"),
        (
            (record["image"], vote["annotator"], tag)
            for record in records(with_votes=True)
            for vote in record["votes"]
            for tag in vote["tags"]
        ),
    )


def as_json(consensus: bool) -> Iterator[str]:
    """A list with one object an image. With `consensus`, the votes are left out."""
    yield "["
    for number, record in enumerate(records(with_votes=not consensus)):
        yield ("," if number else "") + "\n" + json.dumps(record, ensure_ascii=False)
    yield "\n]\n"


def records(with_votes: bool) -> Iterator[dict[str, Any]]:
    """Each voted or ruled image. One whose name is ambiguous goes by its SHA-256."""
    names = ImageAlias.objects.values("name").annotate(images=Count("*"))
    shared = set(names.filter(images__gt=1).values_list("name", flat=True))
    last = 0
    while images := sql.run(
        "SELECT id, name, sha256, r.sighting_id FROM kb_image"
        " LEFT JOIN tagging_ruling r ON r.sighting_id = id WHERE id > %s ORDER BY id LIMIT %s",
        *(last, IMAGES_A_QUERY),
    ):
        span, last = (last + 1, images[-1][0]), images[-1][0]
        tags = defaultdict(list)
        for sighting_id, slug, confidence in sql.run(
            "SELECT sighting_id, slug, confidence FROM tagging_consensustag"
            " LEFT JOIN kb_shiptype s ON s.id = type_id"
            " WHERE sighting_id BETWEEN %s AND %s ORDER BY sighting_id, rank",
            *span,
        ):
            tags[sighting_id].append({"tag": slug or NO_SHIP, "confidence": confidence})
        votes = _votes(span) if with_votes else {}
        for id, name, sha256, ruling in images:
            if id in tags or id in votes:
                yield {
                    "id": id,
                    "image": sha256 if name in shared else name,
                    "sha256": sha256,
                    "consensus": tags[id],
                    "ruled": ruling is not None,
                } | ({"votes": list(votes.get(id, {}).values())} if with_votes else {})


def write_folders(folder: Path, progress: Progress) -> int:
    """Copy each original into the folder of its likeliest type."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Old files would mix with the export.")
    folder.mkdir(parents=True, exist_ok=True)
    total, done = ConsensusTag.objects.filter(WHOLE_PHOTOS, rank=0).count(), 0
    for done, (path, original) in enumerate(_originals(), start=1):
        (folder / path).parent.mkdir(exist_ok=True)
        (folder / path).write_bytes(original)
        progress(done, total, "Copying images")
    return done


def as_zip() -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path, original in _originals():
            archive.writestr(path, original)
            yield pipe.take()
    yield pipe.take()


def _votes(span: tuple[int, int]) -> dict[int, dict[str, Any]]:
    slugs = dict(ShipType.objects.values_list("id", "slug"))
    votes: dict[int, dict[str, Any]] = defaultdict(dict)
    for sighting_id, name, via, shown, slug in sql.run(
        "SELECT sighting_id, a.name, via, shown, slug FROM tagging_vote v"
        " JOIN tagging_annotator a ON a.id = annotator_id"
        " LEFT JOIN tagging_votetag t ON t.vote_id = v.id"
        " LEFT JOIN kb_shiptype s ON s.id = type_id"
        " WHERE sighting_id BETWEEN %s AND %s AND verdict IN ('tags', 'not-a-ship')"
        " ORDER BY sighting_id, annotator_id, type_id",
        *span,
    ):
        if name not in votes[sighting_id]:
            suggestions = (
                [] if shown == "[]" else [slugs[i] for i in json.loads(shown) if i in slugs]
            )
            votes[sighting_id][name] = {
                "annotator": name,
                "tags": [],
                "via": via,
                "shown": suggestions,
            }
        votes[sighting_id][name]["tags"].append(slug or NO_SHIP)
    return votes


def _originals() -> Iterator[tuple[str, bytes]]:
    """Each tagged image's path and content. One that is deleted during the export is left out."""
    for path, image in _files():
        try:
            with default_storage.open(image.stored_name("original")) as file:
                yield path, file.read()
        except FileNotFoundError:
            if Image.objects.filter(id=image.id).exists():
                raise


def _files() -> Iterator[tuple[str, Image]]:
    tags = ConsensusTag.objects.filter(WHOLE_PHOTOS, rank=0).order_by("sighting_id")
    tags = tags.select_related("sighting__image", "type")
    used: set[str] = set()
    last = 0
    while batch := list(tags.filter(sighting_id__gt=last)[:IMAGES_A_QUERY]):
        last = batch[-1].sighting_id
        for tag in batch:
            folder = tag.type.slug if tag.type else NO_SHIP
            name = PurePosixPath(tag.sighting.image.name).name
            # Only a name that every file system takes is kept as it is.
            if name.casefold() != file_key(name) or len(name.encode()) > 200:
                name = file_key(name).encode()[-200:].decode(errors="ignore")
            while f"{folder}/{name}".casefold() in used or not name.strip("."):
                name = f"{tag.sighting_id}-{name}"
            used.add(f"{folder}/{name}".casefold())
            yield f"{folder}/{name}", tag.sighting.image


class _Pipe(io.RawIOBase):
    """A file that cannot seek, so that a zip written to it can be sent while it grows."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, block: Any) -> int:
        self._blocks.append(bytes(block))
        return len(block)

    def take(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)
