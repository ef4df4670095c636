"""Answer a query: its class, and the images most like it."""

from dataclasses import dataclass, field

import numpy as np

from core.database import sql
from core.errors import InputError
from kb.models import Image
from learning.classifier.decision import ShipClass
from learning.consensus.vote_arrays import label_covers
from learning.descriptions import negation
from learning.descriptions.reader import NAMED, Reading
from learning.index.exact import SPACES, QueryVector
from learning.probabilities import shares
from learning.reranking import pool as reranking
from retrieval_api.embeddings import encoding
from retrieval_api.search import ranking
from retrieval_api.search.query import Query, check_slugs
from retrieval_api.serving import catalogue
from retrieval_api.serving.catalogue import Catalogue
from retrieval_api.serving.tags import tags_of
from vision.decoding.decode import BadPicture

MOST_FORGOTTEN_SINGLY = 2  # More deleted results than these suggest that many more are gone.
NO_VESSEL_IN_PICTURE = "The picture shows no vessel."
NO_VESSEL_IN_TEXT = "The text says nothing about a vessel."
ONLY_DENIALS = "The text says only what the vessel is not."


@dataclass(frozen=True, eq=False)
class Subject:
    """A query's picture or text, as the model sees it."""

    embedding: np.ndarray
    chances: np.ndarray  # Over the outcomes of the model's own tree.
    probe: QueryVector
    reading: Reading | None = None  # For a text.
    is_tagged: bool = False  # For a catalogue image: whether people's consensus is in `chances`.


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
    of_types: np.ndarray = field(repr=False)  # Which rows pass the query's filter by types.

    @property
    def model(self) -> int | None:
        return self.catalogue.model_id


def search(query: Query) -> Answer:
    now = catalogue.current()
    check_slugs(now.tree, "among", query.among)
    check_slugs(now.tree, "types", query.types)
    check_slugs(now.tree, "narrow", [query.narrow] if query.narrow else [])
    text = text_subject(now, query.text, query.mode) if query.text else None
    picture = picture_subject(now, query.image, query.image_id, query.mode)
    subject = picture or text
    assert subject is not None, "A Query has one or the other."

    of_types = now.types.within(query.types) if query.types else now.present
    results = None
    while results is None:
        rows, scores, parts = ranking.rank(now, query, text, picture, of_types)
        page = slice(query.offset, query.offset + query.k)
        results = results_for(now, rows[page], scores[page], parts[page])

    chances = subject.chances
    if query.among and query.image_id:
        # Votes, and a large catalogue's rounding, leave most types at zero. This tells them apart.
        chances = chances + 1e-6 * now.model.classifier.predict(subject.embedding[None])[0]
    decision = now.decide(now.in_current_types(chances), query.among)
    return Answer(
        query,
        decision.predicted,
        None if decision.predicted else _refusal(query.text, picture),
        decision.classes,
        results,
        has_more=len(rows) > page.stop,
        catalogue=now,
        text=text,
        picture=picture,
        of_types=of_types,
    )


def pool_of(answer: Answer) -> reranking.Pool | None:
    """The best results of the answer's text, with their reference classes."""
    if answer.text is None:
        return None
    return ranking.text_pool(answer.catalogue, answer.text, answer.of_types)


def text_subject(now: Catalogue, text: str, mode: str = "hybrid") -> Subject:
    embedding = np.zeros(now.index.visual.shape[1], np.float32)
    reading = now.model.reader.read(text, embedding) if mode == "lsa" else None
    # The encoder takes most of the time, and LSA needs it only where no name settles the class.
    if reading is None or reading.naming < NAMED or any(m.is_doubtful for m in reading.mentions):
        embedding = encoding.embed_description(text)
        reading = now.model.reader.read(text, embedding)
    probe = now.prober.text(embedding, reading, mode)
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
        embedding = _embedded_now(image)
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
    tags = tags_of(ids, now.tree)
    untagged = [place for place, id in enumerate(ids) if id not in tags]
    predicted = {}
    if untagged:
        classes = now.types.decider.predicted(now.types.predictions[rows[untagged]])
        predicted = dict(zip(untagged, classes, strict=True))
    return [
        Result(
            images[id],
            round(score, 5),
            [now.tree.slugs[outcome] for outcome in tags.get(id, []) if outcome < len(now.tree)],
            predicted.get(place),
            dict(zip(SPACES, part, strict=True)),
        )
        for place, (id, score, part) in enumerate(
            zip(ids, scores.tolist(), parts.tolist(), strict=True)
        )
    ]


def _refusal(text: str, picture: Subject | None) -> str:
    if picture:
        return NO_VESSEL_IN_PICTURE
    affirmed, denied = negation.split(text)
    return ONLY_DENIALS if denied and not affirmed else NO_VESSEL_IN_TEXT


def _images(ids: list[int]) -> dict[int, Image]:
    """Building the query through the ORM would take longer than running it."""
    found = Image.objects.raw(f"SELECT * FROM kb_image WHERE id IN {sql.id_list(ids)}")
    return {image.id: image for image in found} if ids else {}


def _embedded_now(image: Image) -> np.ndarray:
    try:
        picture = image.open_picture()
    except (BadPicture, FileNotFoundError) as error:
        raise InputError(f"The stored file of image {image.id} is missing or damaged.") from error
    return encoding.embed_pictures([picture])[0]


def _indexed_subject(now: Catalogue, row: int, mode: str) -> Subject:
    """Its class follows today's consensus, which the model may not have learnt."""
    embedding, chances, id = now.index.visual[row], now.index.type[row], now.index.image_ids[row]
    tags = tags_of([id], now.tree).get(id, [])
    allowed = now.moves @ label_covers(now.tree)[tags].any(axis=0)
    is_tagged = bool(allowed.any())
    is_learnt = chances @ allowed > 0.5 if is_tagged else True
    if is_learnt and now.is_voted[row] == is_tagged:
        probe = now.prober.image(embedding, now.index.lsa[row], chances, mode)
    else:
        chances = now.places.predictions[row]
        chances = shares((chances + np.float32(1e-30)) * allowed) if is_tagged else chances
        probe = now.prober.photo(embedding, chances, mode)
    return Subject(embedding, chances, probe, is_tagged=is_tagged)
