"""The lead's list of near-duplicates."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.access import role_required
from core.locks import write_lock
from core.models import Role
from core.paging import page_of
from core.versions import refuse_if_changed, version_of
from kb.models import Image
from tagging import duplicates
from tagging.models import NearDuplicate

PAIRS = 24


@role_required(Role.ADMIN)
def near_duplicates(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        _keep_both(request)
        return redirect(request.get_full_path())
    pairs = NearDuplicate.objects.filter(is_dismissed=False)
    shown = pairs.select_related("image", "original").prefetch_related(
        "image__consensus_tags__type", "original__consensus_tags__type"
    )
    page = page_of(request, shown, PAIRS)
    context = {
        "page": page,
        "count": pairs.count(),
        "pairs": [
            (pair, (pair.original, pair.image), version_of(_state(pair))) for pair in page.rows
        ],
    }
    return render(request, "tagging/duplicates.html", context)


def _keep_both(request: HttpRequest) -> None:
    sent = request.POST.get("image", "")
    with write_lock():
        image = get_object_or_404(Image, id=sent[:19] if sent.isdecimal() else 0)
        pair = get_object_or_404(NearDuplicate, image=image)
        changed = "The image on the left has been deleted, and its copy is paired with another."
        refuse_if_changed(request.POST, _state(pair), changed)
        duplicates.dismiss(image)


def _state(pair: NearDuplicate) -> dict[str, object]:
    return {"original": pair.original_id}
