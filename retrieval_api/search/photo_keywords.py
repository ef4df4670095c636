"""Keywords for an upload or a catalogue image, from the catalogue as it stands."""

from collections.abc import Sequence

from learning.keywords import ranking
from learning.keywords.ranking import Keyword
from retrieval_api.search.answering import Subject
from retrieval_api.serving.catalogue import Catalogue


def keywords_of(
    now: Catalogue,
    photo: Subject,
    image_id: int | None = None,
    count: int = 10,
    candidates: Sequence[str] = (),
) -> list[Keyword]:
    """A catalogue image is not its own neighbour: its caption is already known."""
    eligible = now.present & (now.index.image_ids != image_id) if image_id else now.present
    neighbours = now.annotator.neighbours(photo.embedding, eligible)
    chances = now.annotator.chances(photo.embedding, photo.chances, neighbours)
    if candidates:
        return ranking.among(now.model.lexicon, chances, candidates)[:count]
    return ranking.best(now.model.lexicon, chances, count)
