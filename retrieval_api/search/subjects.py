"""What a query asks about, a text or a picture, as an embedding, a class and a query vector."""

from dataclasses import dataclass

import numpy as np

from core.database import sql
from core.errors import InputError
from kb.models import Image
from learning.consensus.vote_arrays import label_covers
from learning.descriptions.reader import NAMED, Reading
from learning.index.exact import QueryVector
from learning.index.sighting_vectors import confined
from retrieval_api.embeddings import encoding
from retrieval_api.serving.catalogue import Catalogue
from retrieval_api.serving.consensus_tags import tags_of
from vision.decoding.decode import BadPicture


@dataclass(frozen=True, eq=False)
class Subject:
    """A query's picture or text, as the model sees it."""

    embedding: np.ndarray
    probabilities: np.ndarray  # Over the outcomes of the model's own tree.
    vector: QueryVector
    reading: Reading | None = None  # For a text.
    is_tagged: bool = False  # For a catalogue image: whether its consensus is in `probabilities`.


def text_subject(catalogue: Catalogue, text: str, mode: str = "hybrid") -> Subject:
    embedding = np.zeros(catalogue.index.spaces["visual"].shape[1], np.float32)
    reading = catalogue.model.reader.read(text, embedding) if mode == "lsa" else None
    # The encoder takes most of the time, and LSA needs it only where no name settles the class.
    if (
        reading is None
        or reading.name_weight < NAMED
        or any(m.is_doubtful for m in reading.mentions)
    ):
        embedding = encoding.embed_description(text)
        reading = catalogue.model.reader.read(text, embedding)
    vector = catalogue.query_encoder.text(embedding, reading, mode)
    return Subject(embedding, reading.probabilities, vector, reading)


def picture_subject(
    catalogue: Catalogue, upload: bytes | None, image_id: int | None, mode: str = "hybrid"
) -> Subject | None:
    """An uploaded photo, or a catalogue image, whose votes count for its class."""
    if upload is not None:
        embedding = encoding.embed_pictures([encoding.read_picture(upload)])[0]
    elif image_id is None:
        return None
    elif (image := images_by_id([image_id]).get(image_id)) is None:
        raise InputError(f"There is no image {image_id}.")
    elif (row := catalogue.embeddings.rows_of([image_id])[0]) >= 0:
        return _indexed_subject(catalogue, row, mode)
    else:
        embedding = _embedding_of(image)
    probabilities = catalogue.model.classifier.predict(embedding[None])[0]
    return Subject(
        embedding, probabilities, catalogue.query_encoder.photo(embedding, probabilities, mode)
    )


def images_by_id(ids: list[int]) -> dict[int, Image]:
    """Raw SQL: building the query through the ORM would take longer than running it."""
    found = Image.objects.raw(f"SELECT * FROM kb_image WHERE id IN {sql.id_list(ids)}")
    return {image.id: image for image in found} if ids else {}


def _embedding_of(image: Image) -> np.ndarray:
    try:
        picture = image.open_picture()
    except (BadPicture, FileNotFoundError) as error:
        raise InputError(f"The stored file of image {image.id} is missing or damaged.") from error
    return encoding.embed_pictures([picture])[0]


def _indexed_subject(catalogue: Catalogue, row: int, mode: str) -> Subject:
    """Its class follows today's consensus, which the model may not have learnt."""
    vectors, id = catalogue.index.vectors_at(row), catalogue.index.sighting_ids[row]
    embedding, probabilities = vectors["visual"], vectors["type"]
    tags = tags_of([id], catalogue.tree).get(id, [])
    allowed = catalogue.outcome_map @ label_covers(catalogue.tree)[tags].any(axis=0)
    is_tagged = bool(allowed.any())
    is_learnt = probabilities @ allowed > 0.5 if is_tagged else True
    if is_learnt and catalogue.is_voted[row] == is_tagged:
        vector = catalogue.query_encoder.indexed(vectors, mode)
    else:
        probabilities = catalogue.vectors.predictions[row]
        probabilities = confined(probabilities, allowed) if is_tagged else probabilities
        vector = catalogue.query_encoder.photo(embedding, probabilities, mode)
    return Subject(embedding, probabilities, vector, is_tagged=is_tagged)
