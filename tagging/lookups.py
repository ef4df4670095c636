"""Look up an image's votes and consensus, a user's votes, and examples of a type."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.models import User
from kb.models import Image, ShipType
from kb.types.tagset import load_tree
from tagging.annotators import voter_for
from tagging.models import (
    COUNTED,
    WHOLE_PHOTOS,
    ConsensusTag,
    NearDuplicate,
    QueueEntry,
    Ruling,
    Status,
    Verdict,
    Vote,
)

EXAMPLES = 4


@dataclass(frozen=True)
class ImageTagging:
    votes: list[Vote]  # With annotator, types and terms loaded; withdrawn ones left out.
    consensus: list[ConsensusTag]  # Likeliest first.
    ruling: Ruling | None
    status: Status
    predicted: ShipType | None  # By the model.
    is_suspect: bool
    near_duplicates: list[Image]


def image_tagging(image_id: int) -> ImageTagging:
    entry = QueueEntry.objects.filter(sighting=image_id).select_related("predicted").first()
    votes = Vote.objects.filter(sighting=image_id).exclude(verdict=Verdict.WITHDRAWN)
    tags = ConsensusTag.objects.filter(sighting=image_id).select_related("type")
    pairs = NearDuplicate.objects.filter(
        Q(image_id=image_id) | Q(original_id=image_id), is_dismissed=False
    ).select_related("image", "original")
    return ImageTagging(
        votes=list(
            votes.select_related("annotator").prefetch_related("types", "terms").order_by("id")
        ),
        consensus=list(tags.order_by("rank")),
        ruling=Ruling.objects.filter(sighting=image_id).select_related("user").first(),
        status=Status(entry.status) if entry else Status.UNTAGGED,
        predicted=entry.predicted if entry else None,
        is_suspect=bool(entry and entry.is_suspect),
        near_duplicates=[p.original if p.image_id == image_id else p.image for p in pairs[:24]],
    )


def votes_of(user: User) -> QuerySet[Vote]:
    votes = Vote.objects.filter(annotator=voter_for(user).id).exclude(verdict=Verdict.WITHDRAWN)
    return (
        votes.filter(WHOLE_PHOTOS)
        .select_related("sighting__image")
        .prefetch_related("types", "terms")
    )


def examples(ship_type: ShipType) -> list[Image]:
    """Photos that nobody disputes, of the type or else of those below it. Gold stays secret."""
    tree = load_tree()
    settled = ConsensusTag.objects.filter(
        WHOLE_PHOTOS,
        sighting__entry__status__in=[Status.SETTLED, Status.RULED, Status.IMPORTED],
        sighting__entry__is_suspect=False,
    ).exclude(sighting__ruling__is_gold=True)
    above, below = (
        [tree[slug].id for slug in slugs]
        for slugs in (tree.path(ship_type.slug), tree.subtree(ship_type.slug))
    )
    votes = Vote.objects.filter(sighting=OuterRef("sighting"), verdict__in=COUNTED)
    is_unanimous = ~Exists(votes.exclude(types__in=above + below))
    undisputed = settled.filter(Q(sighting__entry__status=Status.RULED) | is_unanimous)
    for ids in ([ship_type.id], below):
        if tags := undisputed.filter(type_id__in=ids).select_related("sighting__image")[:EXAMPLES]:
            return [tag.sighting.image for tag in tags]
    return []
