"""Answer a query: its class, and the images most like it."""

from dataclasses import dataclass, field, replace

import numpy as np

from core.errors import InputError
from kb.models import Image
from retrieval_api import catalogue, encoding
from retrieval_api.catalogue import Catalogue
from retrieval_api.learning.decision import ShipClass
from retrieval_api.learning.descriptions import NAMED, Reading
from retrieval_api.learning.index import SPACES, Probe
from retrieval_api.query import Query, check_slugs
from retrieval_api.reranking import pool as reranking
from tagging import sql
from tagging.reading import consensus_tags

LIKE_WEIGHT, UNLIKE_WEIGHT = 1.0, -0.5
MOST_FORGOTTEN_SINGLY = 2  # More deleted results than these suggest that many more are gone.
NO_VESSEL_IN_PICTURE = "The picture shows no vessel."
NO_VESSEL_IN_TEXT = "The text says nothing about a vessel."


@dataclass(frozen=True, eq=False)
class Subject:
    """A query's picture or text, as the model sees it."""

    embedding: np.ndarray
    chances: np.ndarray  # Over the outcomes of the model's own tree.
    probe: Probe
    reading: Reading | None = None  # For a text.


@dataclass(frozen=True)
class Result:
    image: Image
    score: float
    tags: list[str]  # People's consensus.
    predicted: ShipClass | None  # The model's word, only where people have given none.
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

    @property
    def model(self) -> int | None:
        return self.catalogue.model_id


def search(query: Query) -> Answer:
    now = catalogue.current()
    check_slugs(now.tree, "among", query.among)
    check_slugs(now.tree, "types", query.types)
    text = text_subject(now, query.text, query.mode) if query.text else None
    picture = picture_subject(now, query.image, query.image_id, query.mode)
    subject = picture or text
    assert subject is not None, "A Query has one or the other."

    probe = _with_feedback(now, (text or subject).probe, query)
    reranker = picture if text else None
    results = None
    while results is None:
        rows, scores, parts = _ranked(now, probe, reranker, _eligible(now, query), query)
        page = slice(query.offset, query.offset + query.k)
        results = results_for(now, rows[page], scores[page], parts[page])

    chances = subject.chances
    if query.among and query.image_id:
        # Votes, and a large catalogue's rounding, leave most types at zero. This tells them apart.
        chances = chances + 1e-6 * now.model.classifier.predict(subject.embedding[None])[0]
    decision = now.decide(now.in_current_types(chances), query.among)
    refusal = NO_VESSEL_IN_PICTURE if picture else NO_VESSEL_IN_TEXT
    return Answer(
        query,
        decision.predicted,
        None if decision.predicted else refusal,
        decision.classes,
        results,
        has_more=len(rows) > page.stop,
        catalogue=now,
        text=text,
        picture=picture,
    )


def pool_of(answer: Answer) -> reranking.Pool | None:
    """The best results of the answer's text, with their reference classes."""
    now, query = answer.catalogue, answer.query
    if answer.text is None or not answer.results:
        return None
    return _pool(now, _with_feedback(now, answer.text.probe, query), query)


def text_subject(now: Catalogue, text: str, mode: str = "hybrid") -> Subject:
    embedding = np.zeros(now.index.visual.shape[1], np.float32)
    reading = now.model.reader.read(text, embedding) if mode == "lsa" else None
    # The encoder takes most of the time, and LSA needs it only where no name settles the class.
    if reading is None or reading.naming < NAMED or any(m.is_doubtful for m in reading.mentions):
        embedding = encoding.embed_text(text)
        reading = now.model.reader.read(text, embedding)
    probe = now.prober.text(text, embedding, reading, mode)
    return Subject(embedding, reading.probabilities, probe, reading)


def picture_subject(
    now: Catalogue, upload: bytes | None, image_id: int | None, mode: str = "hybrid"
) -> Subject | None:
    """An uploaded photo, or a catalogue image, whose votes count for its class."""
    if upload is not None:
        embedding = encoding.embed_pictures([encoding.read_picture(upload)])[0]
    elif image_id is None:
        return None
    elif (image := _images([image_id]).get(image_id)) is None:
        raise InputError(f"There is no image {image_id}.")
    elif (row := now.embeddings.rows_of([image_id])[0]) >= 0:
        return _indexed_subject(now, row, mode)
    else:
        embedding = encoding.embed_pictures([image.open_picture()])[0]
    chances = now.model.classifier.predict(embedding[None])[0]
    return Subject(embedding, chances, now.prober.photo(embedding, chances, mode))


def results_for(
    now: Catalogue, rows: np.ndarray, scores: np.ndarray, parts: np.ndarray
) -> list[Result] | None:
    """In two queries. None if an image has been deleted: rank again, with `now.present`."""
    ids = now.index.image_ids[rows].tolist()
    images = _images(ids)
    if len(images) < len(ids):
        now.present[rows[[id not in images for id in ids]]] = False
        if len(ids) - len(images) > MOST_FORGOTTEN_SINGLY:
            now.forget_deleted()
        return None
    tags = consensus_tags(ids) if ids else {}
    beliefs = now.in_current_types(now.index.type[rows])
    return [
        Result(
            images[id],
            round(score, 5),
            tags.get(id, []),
            None if id in tags else now.predicted(belief),
            dict(zip(SPACES, part, strict=True)),
        )
        for id, score, belief, part in zip(
            ids, scores.tolist(), beliefs, parts.tolist(), strict=True
        )
    ]


def _images(ids: list[int]) -> dict[int, Image]:
    """Building the query through the ORM would take longer than running it."""
    found = Image.objects.raw(f"SELECT * FROM kb_image WHERE id IN {sql.id_list(ids)}")
    return {image.id: image for image in found} if ids else {}


def _indexed_subject(now: Catalogue, row: int, mode: str) -> Subject:
    embedding, chances = now.index.visual[row], now.index.type[row]
    probe = now.prober.image(embedding, now.index.lsa[row], chances, mode)
    return Subject(embedding, chances, probe)


def _with_feedback(now: Catalogue, probe: Probe, query: Query) -> Probe:
    """Rocchio's rule: move towards the liked images and away from the others."""
    for ids, weight in ((query.like, LIKE_WEIGHT), (query.unlike, UNLIKE_WEIGHT)):
        rows = now.embeddings.rows_of(ids)
        # A shared link outlives the images that it names.
        for row in (rows := rows[rows >= 0]):
            probe = probe.plus(_indexed_subject(now, row, query.mode).probe, weight / len(rows))
    return probe


def _eligible(now: Catalogue, query: Query) -> np.ndarray:
    eligible = now.present & now.of_types(query.types) if query.types else now.present.copy()
    rows = now.embeddings.rows_of([*query.unlike, query.image_id or 0])
    eligible[rows[rows >= 0]] = False
    return eligible


def _ranked(
    now: Catalogue, probe: Probe, reranker: Subject | None, eligible: np.ndarray, query: Query
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, scores and their parts, to one past the page's end."""
    top = query.offset + query.k + 1
    if not (probe.visual.any() or probe.lsa.any()):
        top = 0  # In LSA alone, a query that has no known word is like nothing.
    if reranker is None or not top or not (pool := _pool(now, probe, query)):
        rows, scores = now.index.rank(probe, top, eligible)
        return rows, scores, now.index.parts(probe, rows)
    if query.mode == "hybrid":
        parts = pool.parts_with_signatures(reranker.probe, reranker.embedding, reranker.chances)
    else:
        parts = pool.parts(reranker.probe)
    kept = eligible[pool.rows]
    rows, scores = now.index.best(pool.rows[kept], parts[kept].sum(axis=1), top)
    return rows, scores, parts[np.searchsorted(pool.rows, rows)]


def _pool(now: Catalogue, text: Probe, query: Query) -> reranking.Pool | None:
    """With the clicked image left in, so that every click on one text's results shares it."""
    return now.pools.for_text(text, _eligible(now, replace(query, image_id=None)))
