"""Embeddings of the catalogue's images: rows in the database, and one array in each process."""

import secrets
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from django.db import IntegrityError
from django.db.models import Exists, OuterRef, QuerySet
from PIL.Image import Image as Picture

from core.jobs import Run
from kb.models import Image
from retrieval_api import encoding
from retrieval_api.models import Embedding
from vision.decode import BadPicture

STORED = np.dtype("<f2")
ROWS_AT_ONCE = 10_000
TURN_SECONDS = 20  # Then other jobs get a turn.
GROWTH = 1.25


@dataclass(frozen=True, eq=False)
class Embeddings:
    """One encoder's embeddings in the order of their making. It never changes once made.

    Rows of images that were deleted after loading stay. A newer table of the same `lineage` starts
    with the same rows.
    """

    encoder_key: str
    image_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    newest: tuple[int, int] | None = None  # The last row's id and stamp.
    lineage: object = field(default_factory=object)
    room: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    @property
    def vectors(self) -> np.ndarray:
        return self.room[: len(self.image_ids)]

    def rows_of(self, image_ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """Each image's row, or -1 where it has none."""
        order, rising = self._by_id
        places = positions(rising, np.asarray(image_ids, np.int64))
        return np.where(places < 0, -1, order[places]) if len(order) else places

    @cached_property
    def _by_id(self) -> tuple[np.ndarray, np.ndarray]:
        order = np.argsort(self.image_ids, kind="stable")
        return order, self.image_ids[order]

    def caught_up(self) -> "Embeddings":
        """This table if it is current, which takes one query; else one with the new rows."""
        stored = Embedding.objects.filter(encoder_key=self.encoder_key)
        newest = stored.order_by("-id").values_list("id", "stamp").first()
        if newest == self.newest:
            return self
        if self.newest and not stored.filter(id=self.newest[0], stamp=self.newest[1]).exists():
            return Embeddings(self.encoder_key).caught_up()
        new = stored.filter(id__gt=self.newest[0] if self.newest else 0)
        return self._extended(new.filter(id__lte=newest[0] if newest else 0))

    def _extended(self, new: QuerySet[Embedding]) -> "Embeddings":
        room, count, newest, ids = self.room, len(self.image_ids), self.newest, [self.image_ids]
        total = count + new.count()
        columns = new.order_by("id").values_list("id", "stamp", "image_id", "vector")
        while rows := list(columns.filter(id__gt=newest[0] if newest else 0)[:ROWS_AT_ONCE]):
            vectors = np.frombuffer(b"".join(row[3] for row in rows), STORED).reshape(len(rows), -1)
            if len(room) < total:
                # Spare rows cost no memory until they are written, and save copying each time.
                room, old = np.empty((int(total * GROWTH), vectors.shape[1]), np.float32), room
                if count:
                    room[:count] = old[:count]
            room[count : count + len(rows)] = vectors
            count, newest = count + len(rows), rows[-1][:2]
            ids.append(np.array([row[2] for row in rows], np.int64))
        return replace(self, image_ids=np.concatenate(ids), newest=newest, room=room)


def positions(rising: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted number is in a sorted array, or -1."""
    if not len(rising):
        return np.full(len(wanted), -1)
    places = np.searchsorted(rising, wanted).clip(max=len(rising) - 1)
    return np.where(rising[places] == wanted, places, -1)


def unembedded() -> QuerySet[Image]:
    made = Embedding.objects.filter(image=OuterRef("pk"), encoder_key=encoding.encoder_key())
    return Image.objects.filter(~Exists(made)).order_by("id")


def store(image_ids: Sequence[int], vectors: np.ndarray) -> None:
    """Add embeddings, in a transaction, for those of the images that are still there."""
    key = encoding.encoder_key()
    lacking = set(unembedded().filter(id__in=image_ids).values_list("id", flat=True))
    Embedding.objects.bulk_create(
        Embedding(image_id=id, encoder_key=key, vector=vector.tobytes(), stamp=secrets.randbits(63))
        for id, vector in zip(image_ids, vectors.astype(STORED), strict=True)
        if id in lacking
    )


def embed_new_images(run: Run) -> dict[str, object]:
    """Embed for one turn, and ask for another if images remain. A damaged file is passed over."""
    done, after = run.args.get("done", 0), run.args.get("after", 0)
    problems: list[str] = run.args.get("problems", [])
    total = done + unembedded().filter(id__gt=after).count()
    ends_at, batch_size = time.monotonic() + TURN_SECONDS, 8
    while images := list(unembedded().filter(id__gt=after)[:batch_size]):
        if (started := time.monotonic()) > ends_at:
            run.again(done=done, after=after, problems=problems)
            break
        run.progress(done, max(total, done + len(images)), "Embedding images")
        opened: list[int] = []
        vectors = encoding.embed_pictures(_pictures(images, opened, problems))
        try:
            with run.fenced():
                store(opened, vectors)
        except IntegrityError:
            continue  # One of them was deleted at that very moment.
        done, after = done + len(opened), images[-1].id
        # A batch should take about a second, on a GPU as on a slow CPU.
        batch_size = min(2 * batch_size, 512) if time.monotonic() - started < 1 else batch_size
        run.progress(done, max(total, done), "Embedding images")
    return {"embedded": done, "problems": problems}


def _pictures(images: list[Image], opened: list[int], problems: list[str]) -> Iterator[Picture]:
    for image in images:
        try:
            picture = image.open_picture()
        except (BadPicture, FileNotFoundError):
            problems[100:] = []
            problems.append(f"{image.name}: the stored file is missing or damaged.")
        else:
            opened.append(image.id)
            yield picture
