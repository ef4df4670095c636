"""What the analyst's pages add to a search's answer: keywords, recognition and chips.

Each tag takes the Answer, and draws nothing where it does not apply.
"""

from typing import TYPE_CHECKING, Any

from django import template

from retrieval_api.pages.links import Links

if TYPE_CHECKING:
    from retrieval_api.search import Answer

SHOWN_TYPES, SHOWN_WORDS = 8, 6

register = template.Library()


@register.inclusion_tag("keywords/keywords.html")
def photo_keywords(answer: "Answer") -> dict[str, Any]:
    from retrieval_api.keywords.annotating import keywords_of

    if answer.picture is None:
        return {}
    return {"keywords": keywords_of(answer.catalogue, answer.picture, answer.query.image_id)}


@register.inclusion_tag("recognition/recognition.html", takes_context=True)
def photo_recognition(
    context: template.RequestContext, answer: "Answer", can_vote: bool = False
) -> dict[str, Any]:
    """The photo's kind; with `advice` in the page's address, its dangers and advice too.

    `can_vote` adds a form, so it must stand outside any other.
    """
    from retrieval_api.recognition.recognizing import recognize

    if answer.picture is None:
        return {}
    return {
        "recognition": recognize(answer.catalogue, answer.picture),
        "image_id": can_vote and answer.query.image_id,
        "asked": context.request.GET,
    }


@register.inclusion_tag("reranking/chips.html")
def reference_classes(answer: "Answer") -> dict[str, Any]:
    from retrieval_api.reranking.chips import chips_for

    chips, links = chips_for(answer), Links(answer.query)
    types = [chip for chip in chips if chip.slug][:SHOWN_TYPES]
    words = [chip for chip in chips if not chip.slug][:SHOWN_WORDS]
    return {"chips": [(c, links.to(text=c.text, types=c.types)) for c in types + words]}
