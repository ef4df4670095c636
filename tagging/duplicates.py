"""Flag images that are near copies of older ones."""

import numpy as np
from django.http import Http404

from core.batching import batches
from kb.models import Image
from tagging import sql
from tagging.models import NearDuplicate
from tagging.near_duplicates import nearest_earlier


def flag_new_images() -> int:
    """Compare the images that have not been compared yet; return how many were flagged."""
    rows = sql.run(
        "SELECT id, perceptual_hash, is_compared FROM kb_image"
        " JOIN tagging_queueentry ON image_id = id ORDER BY id"
    )
    ids, hashes, is_compared = np.array(rows, dtype=np.int64).reshape(-1, 3).T.copy()
    new = np.flatnonzero(is_compared == 0)
    copies, originals, distances = nearest_earlier(hashes, new)
    pairs = zip(ids[copies].tolist(), ids[originals].tolist(), distances.tolist(), strict=True)
    for batch in batches(pairs):
        clause, parameters = sql.values(batch)
        # The joins leave out images that were deleted meanwhile.
        sql.run(
            "INSERT INTO tagging_nearduplicate (image_id, original_id, distance, is_dismissed)"
            f" SELECT column1, column2, column3, FALSE FROM ({clause}) AS pair"
            " JOIN kb_image a ON a.id = column1 JOIN kb_image b ON b.id = column2"
            " WHERE TRUE ON CONFLICT DO NOTHING",
            *parameters,
        )
    for done in batches(ids[new].tolist()):
        with sql.queue_lock():
            sql.run(
                "UPDATE tagging_queueentry SET is_compared = TRUE"
                f" WHERE image_id IN {sql.id_list(done)}"
            )
    return len(copies)


def dismiss(image: Image) -> None:
    if not NearDuplicate.objects.filter(image=image).update(is_dismissed=True):
        raise Http404(f"Image {image.id} is not flagged as a near-duplicate.")
