"""Keep one queue entry an image, and its count of votes and leases. Hold the write lock."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import connection

from core.database import sql
from core.jobs import enqueue, request_training

CONSENSUS_DELAY_SECONDS = 2
UNPREDICTED_PRIORITY = 0.5
# Shuffles images of equal priority, so that nobody is given one folder after another.
SHUFFLE = "(id %% 1000003 * 618033 %% 1000003) / 1e9"


def shuffle(image_id: Any) -> Any:
    """The same in Python, for one id or an array of them."""
    return (image_id % 1000003 * 618033 % 1000003) / 1e9


def admit_new_images(which: str = "") -> None:
    """Give an entry to each image that lacks one, or to those that the SQL condition names."""
    if sql.run(
        "INSERT INTO tagging_queueentry (image_id, priority)"
        f" SELECT id, {UNPREDICTED_PRIORITY} + {SHUFFLE} FROM kb_image WHERE {which or 'TRUE'}"
        " AND NOT EXISTS (SELECT 1 FROM tagging_queueentry WHERE image_id = kb_image.id)"
        " ON CONFLICT DO NOTHING RETURNING 1"
    ):
        enqueue("find_duplicates", delay=settings.RETRAIN_DELAY_SECONDS)


def admit_latest_images() -> None:
    """The quick way, for requests. An import that commits out of order is left to the next job."""
    admit_new_images("id > (SELECT COALESCE(MAX(image_id), 0) FROM tagging_queueentry)")


def recount(image_ids: Iterable[int]) -> None:
    sql.run(
        "UPDATE tagging_queueentry SET taken ="
        " (SELECT COUNT(*) FROM tagging_vote v WHERE v.image_id = tagging_queueentry.image_id"
        "  AND v.verdict IN ('tags', 'not-a-ship') AND v.via <> 'source') +"
        " (SELECT COUNT(l.expires_at) FROM tagging_lease l"
        "  WHERE l.image_id = tagging_queueentry.image_id)"
        f" WHERE image_id IN {sql.id_list(image_ids)}"
    )


def request_consensus() -> None:
    enqueue("consensus", delay=CONSENSUS_DELAY_SECONDS)


def votes_changed() -> None:
    """Both jobs are usually waiting already, and `enqueue` takes a third of a vote's time."""
    waiting = sql.run(
        "SELECT name FROM core_job WHERE status = 'waiting' AND key IS NOT NULL"
        " AND name IN ('consensus', 'train')"
        # As in `enqueue`, the lock keeps a job from starting before it can see this vote.
        + (" FOR UPDATE" if connection.features.has_select_for_update else "")
    )
    if ("consensus",) not in waiting:
        request_consensus()
    if ("train",) not in waiting:
        request_training()
