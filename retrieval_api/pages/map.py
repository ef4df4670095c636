"""The catalogue as a map. The page carries the points, and its script draws them."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.accounts.access import role_required
from core.models import Role
from kb.models import Image, file_url
from retrieval_api.search.query import check_slugs

SIDE = 1000  # Of the map, in the units of its points.


@role_required(Role.ANALYST)
def catalogue_map(request: HttpRequest) -> HttpResponse:
    from retrieval_api.search.map_points import layout_of
    from retrieval_api.serving.catalogue import current

    catalogue = current()
    slugs = [slug] if (slug := request.GET.get("type")) else []
    check_slugs(catalogue.tree, "type", slugs)
    image_id = request.GET.get("image", "")
    layout = layout_of(
        catalogue, slugs, int(image_id) if image_id.isdecimal() and len(image_id) < 19 else 0
    )
    ids = layout.image_ids.tolist()
    stored = Image.objects.filter(id__in=ids).values_list("id", "name", "sha256")
    shown = {id: (name, file_url(sha256, "thumbnail")) for id, name, sha256 in stored}
    counts = Counter(each.outcomes[0] for each in layout.types).most_common()
    island = {outcome: number for number, (outcome, _) in enumerate(counts)}
    coordinates = (layout.points * SIDE).round(1).tolist()
    points = [
        (id, x, y, island[each.outcomes[0]], each.is_tagged, *shown[id])
        for id, (x, y), each in zip(ids, coordinates, layout.types, strict=True)
        if id in shown
    ]
    names = [*((node.slug, node.label) for node in catalogue.tree), (None, "No vessel")]
    islands = [
        {"slug": names[outcome][0], "label": names[outcome][1], "count": count}
        for outcome, count in counts
    ]
    context = {
        "map": {"islands": islands, "points": points},
        "total": layout.total,
        "only": catalogue.tree[slug] if slug else None,
        "has_images": Image.objects.exists(),
    }
    return render(request, "retrieval_api/map.html", context)
