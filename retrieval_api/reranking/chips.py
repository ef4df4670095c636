"""A text's reference classes, each as the narrower query that it stands for."""

from collections.abc import Iterator
from dataclasses import dataclass

from core import limits
from retrieval_api.keywords.words import CaptionReader, singular, spelled
from retrieval_api.reranking.expansion import ReferenceClass
from retrieval_api.search import Answer, pool_of

FEWEST_IMAGES = 2


@dataclass(frozen=True)
class Chip:
    keyword: str
    slug: str | None
    images: int  # Among the text's best results.
    # The narrower query:
    text: str
    types: tuple[str, ...]


def chips_for(answer: Answer) -> list[Chip]:
    """Types first, the commonest leading, then words. Empty for a query without a text."""
    pool = pool_of(answer)
    return list(_narrowing(answer, pool.space.expansions)) if pool else []


def _narrowing(answer: Answer, classes: list[ReferenceClass]) -> Iterator[Chip]:
    now, query = answer.catalogue, answer.query
    asked = {*spelled(query.text).split(), *CaptionReader(now.tree).read(query.text)}
    asked |= {singular(word, now.model.lexicon.column) for word in asked}
    for each in classes:
        images = int(each.members.sum())
        if not FEWEST_IMAGES <= images < len(each.members) or not each.keyword:
            continue
        if each.slug is None:
            text = f"{query.text} {each.keyword}"
            if each.keyword not in asked and len(text) <= limits.TEXT_CHARACTERS:
                yield Chip(each.keyword, None, images, text, query.types)
        # The model's type may since have been renamed or deleted.
        elif (place := now.tree.position_of_id.get(now.model.tree[each.slug].id)) is not None:
            node = now.tree.nodes[place]
            if query.types != (node.slug,):
                yield Chip(node.label, node.slug, images, query.text, (node.slug,))
