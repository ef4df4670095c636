"""The lead's review of disputes, probable mislabels and near-duplicates."""

from collections import defaultdict
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.access import role_required, signed_in
from core.errors import InputError
from core.models import Role
from core.paging import page_of, rough_count
from kb.models import Image, ShipType
from kb.types import load_tree
from tagging import duplicates, entries, review, sql
from tagging.models import NearDuplicate, QueueEntry, Verdict

CARDS = 24


@dataclass(frozen=True)
class Option:
    """Something that voters or the model said of an image, as a ruling to choose."""

    slugs: str
    label: str
    voters: list[str]
    is_consensus: bool
    is_predicted: bool


@role_required(Role.ADMIN)
def cases(request: HttpRequest) -> HttpResponse:
    kind = request.GET.get("kind", "")
    kind = kind if kind in review.KINDS else "disputed"
    page = page_of(request, review.listed(kind), CARDS)
    counts = {
        name: rough_count(QueueEntry.objects.filter(each.which))
        for name, each in review.KINDS.items()
    }
    context = {
        "kinds": [(name, each.label, counts[name]) for name, each in review.KINDS.items()],
        "kind": kind,
        "about": review.KINDS[kind].about,
        "page": page,
        "cases": [(entry, _options(entry)) for entry in page.rows],
    }
    return render(request, "tagging/review.html", context)


@role_required(Role.ADMIN)
def case(request: HttpRequest, image_id: int) -> HttpResponse:
    image = get_object_or_404(Image, id=image_id)
    if request.method == "POST":
        _decide(request, image)
        if "HX-Request" not in request.headers:
            return redirect("review-image", image.id)
    if not hasattr(image, "entry"):
        with sql.queue_lock():
            entries.admit_new_images(f"id = {image.id}")
    entry = review.with_evidence(QueueEntry.objects.filter(image=image)).get()
    context = {"entry": entry, "options": _options(entry), "kind": request.POST.get("kind")}
    if request.method == "POST":
        return render(request, "tagging/case.html", context)
    ruled = set(image.ruling.types.values_list("slug", flat=True)) if _is_ruled(entry) else set()
    context |= {"outline": list(load_tree().outline()), "ruled": ruled}
    return render(request, "tagging/ruling.html", context)


@role_required(Role.ADMIN)
def near_duplicates(request: HttpRequest) -> HttpResponse:
    pairs = NearDuplicate.objects.filter(is_dismissed=False)
    if request.method == "POST":
        image_id = request.POST.get("image", "")
        duplicates.dismiss(
            get_object_or_404(Image, id=image_id[:19] if image_id.isdecimal() else 0)
        )
        return redirect(request.get_full_path())
    shown = pairs.select_related("image", "original").prefetch_related(
        "image__consensus_tags__type", "original__consensus_tags__type"
    )
    page = page_of(request, shown, CARDS)
    context = {
        "page": page,
        "count": pairs.count(),
        "pairs": [(pair, (pair.original, pair.image)) for pair in page.rows],
    }
    return render(request, "tagging/duplicates.html", context)


def _decide(request: HttpRequest, image: Image) -> None:
    if "reopen" in request.POST:
        review.reopen(image.id)
        return
    slugs = {slug for value in request.POST.getlist("tags") for slug in value.split()}
    types = list(ShipType.objects.filter(slug__in=slugs))
    if slugs != {Verdict.NOT_A_SHIP} and (not slugs or len(types) < len(slugs)):
        raise InputError("Choose either types that exist, or not a ship.")
    review.rule(image.id, types, signed_in(request), gold="gold" in request.POST)


def _is_ruled(entry: QueueEntry) -> bool:
    return hasattr(entry.image, "ruling")


def _options(entry: QueueEntry) -> list[Option]:
    voters: dict[frozenset[ShipType], list[str]] = defaultdict(list)
    for vote in entry.image.votes.all():
        voters[frozenset(vote.types.all())].append(vote.annotator.name)
    tags = list(entry.image.consensus_tags.all())
    consensus = frozenset(tag.type for tag in tags if tag.type) if tags else None
    predicted = frozenset([entry.predicted]) if entry.predicted else None
    for types in (consensus, predicted):
        if types is not None:
            voters.setdefault(types, [])
    return [
        Option(
            slugs=" ".join(sorted(t.slug for t in types)) or Verdict.NOT_A_SHIP,
            label=" + ".join(sorted(t.label for t in types)) or Verdict.NOT_A_SHIP.label,
            voters=names,
            is_consensus=types == consensus,
            is_predicted=types == predicted,
        )
        for types, names in sorted(voters.items(), key=lambda o: (o[0] != consensus, -len(o[1])))
    ]
