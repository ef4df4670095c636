"""The search page and its export."""

import base64
import io
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from rest_framework.exceptions import ValidationError

from core import limits
from core.accounts.access import role_required
from core.errors import InputError
from core.models import Role
from core.web.problems import sentences
from kb.models import Image
from retrieval_api.pages.cards import Card, plain_card
from retrieval_api.pages.links import PAGE_SIZE, Links, search_url, toggled
from retrieval_api.search import output
from retrieval_api.search.query import DEEPEST_OFFSET, MOST_RESULTS, read_query

if TYPE_CHECKING:
    from retrieval_api.search.answering import Answer
    from retrieval_api.search.chips import Chip

EXAMPLES = (
    "ship that carries crude oil",
    "cargo ship stacked with containers",
    "warship with a flight deck",
    "small powerful boat that tows ships",
    "red hull in ice",
    "cruise ship at sunset",
)
MODES = (
    ("hybrid", "Hybrid", "Look, meaning and type together"),
    ("visual", "Look", "Only what the pictures look like"),
    ("lsa", "LSA", "Only the meaning of the tags' articles and of captions"),
)
NEWEST = 10
TYPE_CHIPS, WORD_CHIPS = 8, 6
PREVIEW_SIDE = 560


@role_required(Role.ANALYST)
def search(request: HttpRequest) -> HttpResponse:
    context: dict[str, Any] = {
        "text": request.GET.get("text", ""),
        "lacks_photo": "photo" in request.GET and "image" not in request.FILES,
        "most_bytes": limits.PHOTO_BYTES,
    }
    if context["text"].strip() or request.GET.get("image_id") or "image" in request.FILES:
        try:
            context |= answer_context(_answer(request, PAGE_SIZE))
        except InputError as error:
            context["error"] = str(error)
    if "answer" not in context:
        context["examples"] = [(text, search_url(text=text)) for text in EXAMPLES]
        context["newest"] = Image.objects.only("name", "sha256").order_by("-id")[:NEWEST]
    status = 400 if "error" in context else 200
    return render(request, "retrieval_api/search.html", context, status=status)


@role_required(Role.ANALYST)
def export(request: HttpRequest) -> HttpResponseBase:
    return output.as_csv(_answer(request, MOST_RESULTS))


def answer_context(answer: "Answer") -> dict[str, Any]:
    from retrieval_api.pages.reasons import class_context, why_context

    query, tree, links = answer.query, answer.catalogue.tree, Links(answer.query)
    named = Image.objects.in_bulk([*filter(None, [query.image_id]), *query.like, *query.unlike])
    has_picture = answer.picture is not None
    return {
        "answer": answer,
        "query": query,
        "links": links,
        "parameters": links.parameters(),
        "image": named.get(query.image_id),
        "preview": _preview(query.image) if query.image else "",
        "without_picture": links.to(image=None, image_id=None)
        if query.text and has_picture
        else "",
        "modes": [(mode, label, about, links.to(mode=mode)) for mode, label, about in MODES],
        "outline": [("\N{EM SPACE}" * depth, node) for depth, node in tree.outline()],
        "chips": _chips(answer, links),
        "filters": _filters(answer, links, named),
        "cards": _cards(answer, links),
        "has_images": bool(answer.results) or Image.objects.exists(),
        "export_url": f"{reverse('search-csv')}?{links.parameters()}",
        "most_exported": MOST_RESULTS,
        **_paging(answer, links),
        **class_context(answer),
        **why_context(answer),
    }


def _answer(request: HttpRequest, k: int) -> "Answer":
    from retrieval_api.search import answering

    parameters: Any = request.GET.copy()
    parameters.update(request.FILES)
    try:
        query = read_query(parameters)
    except ValidationError as error:
        raise InputError(" ".join(sentences(error.detail))) from error
    return answering.search(replace(query, k=k))


def _cards(answer: "Answer", links: Links) -> list[Card]:
    return [
        replace(
            plain_card(result, answer.catalogue.tree),
            url=links.by_picture(result.image.id),
            like_url=links.liking(result.image.id),
            unlike_url=links.unliking(result.image.id),
            is_liked=result.image.id in answer.query.like,
        )
        for result in answer.results
    ]


def _chips(answer: "Answer", links: Links) -> list[tuple["Chip", str]]:
    from retrieval_api.search.chips import chips_for

    chips = chips_for(answer)
    types = [chip for chip in chips if chip.slug][:TYPE_CHIPS]
    words = [chip for chip in chips if not chip.slug][:WORD_CHIPS]
    return [(chip, links.to(text=chip.text, narrow=chip.narrow)) for chip in types + words]


def _filters(
    answer: "Answer", links: Links, images: dict[int, Image]
) -> list[tuple[str, Image | None, str]]:
    """What narrows or bends the search: a label, perhaps a picture, and the link that undoes it."""
    query, tree = answer.query, answer.catalogue.tree
    filters: list[tuple[str, Image | None, str]] = [
        (f"Only {tree[slug].label}", None, links.to(types=toggled(query.types, slug)))
        for slug in query.types
    ]
    if query.narrow:
        label = f"Only {tree[query.narrow].label}, of the best results"
        filters.append((label, None, links.to(narrow="")))
    if query.among:
        filters.append((f"Class among {len(query.among)} types", None, links.to(among=())))
    filters += [("More like", images[id], links.liking(id)) for id in query.like if id in images]
    filters += [
        ("Less like", images[id], links.unliking(id)) for id in query.unlike if id in images
    ]
    return filters


def _paging(answer: "Answer", links: Links) -> dict[str, Any]:
    offset = answer.query.offset
    has_next = answer.has_more and offset + PAGE_SIZE <= DEEPEST_OFFSET
    return {
        "first": offset + 1,
        "last": offset + len(answer.results),
        "previous_url": links.to(offset=max(offset - PAGE_SIZE, 0)) if offset else "",
        "next_url": links.to(offset=offset + PAGE_SIZE) if has_next else "",
    }


def _preview(photo: bytes) -> str:
    """Inside the page, since the photo is not stored and browsers cannot show HEIC or TIFF."""
    from vision.decoding.decode import decode

    file = io.BytesIO()
    decode(photo, max_side=PREVIEW_SIDE).save(file, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
