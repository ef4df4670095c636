"""Flag images that are near copies of older ones."""

from django.http import Http404

from core.batching import batches
from core.database import sql
from core.database.locks import write_lock
from core.jobs import enqueue
from kb.models import Image
from tagging.models import NearDuplicate, QueueEntry


def flag_new_images() -> int:
    """Compare the images that have not been compared yet; return how many were flagged."""
    import numpy as np

    from tagging.review.hash_pairs import nearest_earlier

    rows = sql.run(
        "SELECT id, perceptual_hash, is_compared FROM kb_image"
        " JOIN tagging_queueentry ON sighting_id = id ORDER BY id"
    )
    ids, hashes, is_compared = np.array(rows, dtype=np.int64).reshape(-1, 3).T.copy()
    new = np.flatnonzero(is_compared == 0)
    copies, originals, distances = nearest_earlier(hashes, new)
    pairs = {
        copy: (original, distance)
        for copy, original, distance in np.c_[ids[copies], ids[originals], distances].tolist()
    }
    for compared in batches(ids[new].tolist()):
        _store(compared, {id: pairs[id] for id in compared if id in pairs})
    return len(pairs)


def compare_copies_again(instance: Image, **_: object) -> None:
    """Have the copies of an image that is about to be deleted paired anew."""
    copies = NearDuplicate.objects.filter(original=instance).values("image")
    if QueueEntry.objects.filter(pk__in=copies).update(is_compared=False):
        enqueue("find_duplicates")


def dismiss(image: Image) -> None:
    if not NearDuplicate.objects.filter(image=image).update(is_dismissed=True):
        raise Http404(f"Image {image.id} is not flagged as a near-duplicate.")


def _store(compared: list[int], pairs: dict[int, tuple[int, int]]) -> None:
    """Mark images as compared. `pairs` has the original and the distance of each copy."""
    named = sql.id_list([*pairs, *(original for original, _ in pairs.values())])
    with write_lock():
        existing = {id for (id,) in sql.run(f"SELECT id FROM kb_image WHERE id IN {named}")}
        # Where one of the two was deleted during the search, the next job tries again.
        broken = {copy for copy, (original, _) in pairs.items() if not {copy, original} <= existing}
        sql.insert(
            "tagging_nearduplicate (image_id, original_id, distance, is_dismissed)",
            [(copy, *pair, False) for copy, pair in pairs.items() if copy not in broken],
            "ON CONFLICT DO NOTHING",
        )
        QueueEntry.objects.filter(pk__in=set(compared) - broken).update(is_compared=True)
        if broken:
            enqueue("find_duplicates")
