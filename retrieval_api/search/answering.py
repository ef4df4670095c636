"""Answer a query: its class, and the images most like it."""

from dataclasses import dataclass, field

import numpy as np

from kb.models import Image
from learning.classifier.decision import ShipClass
from learning.descriptions import negation
from learning.reranking.pool import Pool
from retrieval_api.search import ranking
from retrieval_api.search.query import Query, check_slugs
from retrieval_api.search.subjects import Subject, images_by_id, picture_subject, text_subject
from retrieval_api.serving.catalogue import Catalogue, current
from retrieval_api.serving.consensus_tags import tags_of

MOST_FORGOTTEN_SINGLY = 2  # More deleted results than these suggest that many more are gone.
NO_VESSEL_IN_PICTURE = "The picture shows no vessel."
NO_VESSEL_IN_TEXT = "The text says nothing about a vessel."
ONLY_DENIALS = "The text says only what the vessel is not."


@dataclass(frozen=True)
class Result:
    image: Image
    score: float
    tags: list[str]  # The consensus.
    predicted: ShipClass | None  # Only where there is no consensus.
    parts: dict[str, float]  # What each space adds to the score.


@dataclass(frozen=True)
class Answer:
    query: Query
    predicted_class: ShipClass | None
    reason: str | None
    classes: list[ShipClass]
    results: list[Result]
    has_more: bool
    catalogue: Catalogue = field(repr=False)
    text: Subject | None = field(repr=False)
    picture: Subject | None = field(repr=False)
    subject: Subject = field(repr=False)  # The picture if there is one, and else the text.
    of_types: np.ndarray = field(repr=False)  # Which rows pass the query's filter by types.

    @property
    def model(self) -> int | None:
        return self.catalogue.model_id


def search(query: Query) -> Answer:
    catalogue = current()
    check_slugs(catalogue.tree, "among", query.among)
    check_slugs(catalogue.tree, "types", query.types)
    check_slugs(catalogue.tree, "narrow", [query.narrow] if query.narrow else [])
    text = text_subject(catalogue, query.text, query.mode) if query.text else None
    picture = picture_subject(catalogue, query.image, query.image_id, query.mode)
    subject = picture or text
    assert subject is not None, "A Query has one or the other."

    of_types = catalogue.types.within(query.types) if query.types else catalogue.is_searchable
    results = None
    while results is None:
        rows, scores, parts = ranking.rank(catalogue, query, subject, text, of_types)
        page = slice(query.offset, query.offset + query.k)
        results = results_for(catalogue, rows[page], scores[page], parts[page])

    probabilities = subject.probabilities
    if query.among and query.image_id:
        # Votes, and thinning, leave most types at zero. This tells them apart.
        probabilities = (
            probabilities + 1e-6 * catalogue.model.classifier.predict(subject.embedding[None])[0]
        )
    decision = catalogue.decide(catalogue.in_current_types(probabilities), query.among)
    return Answer(
        query,
        decision.predicted,
        None if decision.predicted else _refusal(query.text, picture),
        decision.classes,
        results,
        has_more=len(rows) > page.stop,
        catalogue=catalogue,
        text=text,
        picture=picture,
        subject=subject,
        of_types=of_types,
    )


def pool_of(answer: Answer) -> Pool | None:
    """The best results of the answer's text, with their reference classes."""
    if answer.text is None:
        return None
    return ranking.text_pool(answer.catalogue, answer.text, answer.of_types)


def results_for(
    catalogue: Catalogue, rows: np.ndarray, scores: np.ndarray, parts: np.ndarray
) -> list[Result] | None:
    """In two queries. None if an image has been deleted: rank again, without it."""
    ids = catalogue.index.sighting_ids[rows].tolist()
    images = images_by_id(ids)
    if len(images) < len(ids):
        catalogue.is_searchable[rows[[id not in images for id in ids]]] = False
        if len(ids) - len(images) > MOST_FORGOTTEN_SINGLY:
            catalogue.forget_deleted()
        return None
    tags = tags_of(ids, catalogue.tree)
    untagged = [rank for rank, id in enumerate(ids) if id not in tags]
    predicted = {}
    if untagged:
        classes = catalogue.types.decider.predicted(catalogue.types.predictions[rows[untagged]])
        predicted = dict(zip(untagged, classes, strict=True))
    return [
        Result(
            images[id],
            round(score, 5),
            [
                catalogue.tree.slugs[outcome]
                for outcome in tags.get(id, [])
                if outcome < len(catalogue.tree)
            ],
            predicted.get(rank),
            dict(zip(catalogue.index.spaces, part, strict=True)),
        )
        for rank, (id, score, part) in enumerate(
            zip(ids, scores.tolist(), parts.tolist(), strict=True)
        )
    ]


def _refusal(text: str, picture: Subject | None) -> str:
    if picture:
        return NO_VESSEL_IN_PICTURE
    affirmed, denied = negation.split(text)
    return ONLY_DENIALS if denied and not affirmed else NO_VESSEL_IN_TEXT
