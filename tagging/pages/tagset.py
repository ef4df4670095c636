"""The lead's decisions on the tagset: proposed terms, and merging types."""

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.access import role_required
from core.errors import InputError
from core.models import Role
from kb import wordnet
from kb.models import ShipType
from kb.types import load_tree
from tagging import terms
from tagging.merging import merge_types
from tagging.models import Term, Vote, VoteTag

TERMS_SHOWN = 40


@role_required(Role.ADMIN)
def proposals(request: HttpRequest) -> HttpResponse:
    rejected = "rejected" in request.GET
    samples = Prefetch("votes", Vote.objects.select_related("image")[:4], to_attr="samples")
    shown = terms.by_frequency(rejected).prefetch_related(samples)[:TERMS_SHOWN]
    is_unmatched = shown and not any(term.wordnet_id for term in shown)  # Loading WordNet is slow.
    context = {
        "terms": shown,
        "install_wordnet": is_unmatched and not wordnet.is_installed() and wordnet.INSTALL,
        "count": terms.by_frequency(rejected).count(),
        "rejected": rejected,
        "outline": _indented(),
    }
    return render(request, "tagging/terms.html", context)


@role_required(Role.ADMIN)
def decide(request: HttpRequest, term_id: int) -> HttpResponse:
    term, action = get_object_or_404(Term, id=term_id), request.POST.get("action")
    if action in terms.ACTIONS:
        chosen = ShipType.objects.filter(slug=request.POST.get("type")).first()
        try:
            named = terms.decide(term, str(action), chosen)
        except InputError as error:
            messages.error(request, str(error))
        else:
            outcome = f"now counts as {named}" if named else "was rejected"
            messages.success(request, f"“{term}” {outcome}.")
    return redirect("terms")


@role_required(Role.ADMIN)
def merge(request: HttpRequest, slug: str) -> HttpResponse:
    old = get_object_or_404(ShipType, slug=slug)
    if request.method == "POST":
        into = get_object_or_404(ShipType, slug=request.POST.get("into"))
        try:
            moved = merge_types(old, into)
        except InputError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, f"{old} is now part of {into}. Votes moved: {moved:,}.")
            return redirect(into)
    context = {
        "old": old,
        "votes": VoteTag.objects.filter(type=old).count(),
        "outline": _indented(),
    }
    return render(request, "tagging/merge.html", context)


def _indented() -> list[tuple[str, str]]:
    return [
        (node.slug, "\N{EM SPACE}" * depth + node.label) for depth, node in load_tree().outline()
    ]
