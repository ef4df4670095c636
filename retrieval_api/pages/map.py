"""The catalogue as a map. The page carries the points, and its script draws them."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.access import role_required
from core.models import Role
from kb.models import Image, file_url

SIDE = 1000  # Of the map, in the units of its points.


@role_required(Role.ANALYST)
def catalogue_map(request: HttpRequest) -> HttpResponse:
    from retrieval_api import catalogue
    from retrieval_api.layout import layout

    now = catalogue.current()
    laid = layout(now)
    ids = laid.image_ids.tolist()
    stored = Image.objects.filter(id__in=ids).values_list("id", "name", "sha256")
    shown = {id: (name, file_url(sha256, "thumbnail")) for id, name, sha256 in stored}
    counts = Counter(laid.slugs).most_common()
    island = {slug: number for number, (slug, _) in enumerate(counts)}
    places = (laid.points * SIDE).round(1).tolist()
    points = [
        (id, x, y, island[slug], is_voted, *shown[id])
        for id, (x, y), slug, is_voted in zip(
            ids, places, laid.slugs, laid.is_voted.tolist(), strict=True
        )
        if id in shown
    ]
    islands = [
        {"slug": slug, "label": now.tree[slug].label if slug else "No vessel", "count": count}
        for slug, count in counts
    ]
    context = {
        "map": {"islands": islands, "points": points},
        "total": laid.total,
        "has_images": Image.objects.exists(),
    }
    return render(request, "retrieval_api/map.html", context)
