"""The lists of images to review, and admins' rulings on them."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Prefetch, Q, QuerySet
from django.http import Http404
from django.utils import timezone

from core.database.locks import write_lock
from core.errors import Conflict
from core.models import User
from kb.models import ShipType, Sighting
from tagging.models import COUNTED, WHOLE_PHOTOS, ConsensusTag, QueueEntry, Ruling, Status, Vote
from tagging.queue import entries
from tagging.review.merging import current_types


@dataclass(frozen=True)
class ReviewList:
    label: str
    about: str
    which: Q


KINDS = {
    "disputed": ReviewList(
        "Disputes",
        "People disagree, and their votes have not settled it.",
        Q(status=Status.DISPUTED),
    ),
    "suspect": ReviewList(
        "Probable mislabels",
        "A model trained without these images gives their tag less than one chance in ten.",
        Q(is_suspect=True),
    ),
    "unclear": ReviewList(
        "Often skipped",
        "Three people skipped these or found no type for them, so the queue has let them go.",
        Q(status=Status.UNCLEAR),
    ),
    "settled": ReviewList(
        "Settled or imported",
        "The votes on these agree, or most of them do. Clear examples among them make good gold.",
        Q(status__in=[Status.SETTLED, Status.IMPORTED], is_suspect=False),
    ),
    "ruled": ReviewList(
        "Rulings",
        "No vote can change these.",
        Q(pk__in=Ruling.objects.filter(is_gold=False).values("pk")),
    ),
    "gold": ReviewList(
        "Gold",
        "These are mixed into everyone's queue unannounced, to measure their reliability.",
        Q(pk__in=Ruling.objects.filter(is_gold=True).values("pk")),
    ),
}


def with_evidence(queue: QuerySet[QueueEntry]) -> QuerySet[QueueEntry]:
    """The entries with their images, votes, consensus, rulings and predicted types loaded."""
    votes = Vote.objects.filter(verdict__in=COUNTED).select_related("annotator").order_by("id")
    tags = ConsensusTag.objects.select_related("type").order_by("rank")
    # No joins: the database would make them for every entry before it sorts out one page.
    return queue.prefetch_related(
        Prefetch("sighting", Sighting.objects.select_related("image", "ruling")),
        "sighting__ruling__types",
        "predicted",
        Prefetch("sighting__votes", votes.prefetch_related("types")),
        Prefetch("sighting__consensus_tags", tags),
    )


def listed(kind: str) -> QuerySet[QueueEntry]:
    return with_evidence(QueueEntry.objects.filter(KINDS[kind].which, WHOLE_PHOTOS))


def rule(
    sighting_id: int, types: Sequence[ShipType], user: User | None, gold: bool = False
) -> None:
    """Settle a sighting for good. No types means that it shows no ship."""
    with write_lock():
        if not Sighting.objects.filter(id=sighting_id).exists():
            raise Http404(f"No image has the id {sighting_id}.")
        types = list(dict.fromkeys(current_types(types)))
        fields = {"user": user, "is_gold": gold, "ruled_at": timezone.now()}
        ruling, _ = Ruling.objects.update_or_create(sighting_id=sighting_id, defaults=fields)
        ruling.types.set(types)
        # The ruling shows at once; the job then learns from it who was right.
        ConsensusTag.objects.filter(sighting_id=sighting_id).delete()
        ranked = sorted(types, key=lambda ship_type: ship_type.is_condition)
        ConsensusTag.objects.bulk_create(
            ConsensusTag(sighting_id=sighting_id, type=ship_type, rank=rank, confidence=1)
            for rank, ship_type in enumerate(ranked or [None])
        )
        entries.admit(f"id = {int(sighting_id)}")
        QueueEntry.objects.filter(sighting_id=sighting_id).update(
            status=Status.RULED, target_votes=0, is_suspect=False, asks_blind=False
        )
        entries.votes_changed()


def set_gold(sighting_id: int, gold: bool) -> None:
    """Make a ruling gold, or an ordinary one again. Its types and its author stay."""
    if not Ruling.objects.filter(sighting_id=sighting_id).update(is_gold=gold):
        raise Conflict("Only a ruling can be gold, and this image has none.")


def reopen(sighting_id: int) -> None:
    """Take a ruling back, and let the votes decide again."""
    with write_lock():
        if Ruling.objects.filter(sighting_id=sighting_id).delete()[0]:
            ConsensusTag.objects.filter(sighting_id=sighting_id).delete()
            QueueEntry.objects.filter(sighting_id=sighting_id).update(status=Status.OPEN)
            entries.votes_changed()
