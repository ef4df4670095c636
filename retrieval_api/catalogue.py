"""What this process searches: the published model, today's types and every embedded image."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kb.models import Image
from kb.tree import TypeTree
from kb.types import load_tree
from retrieval_api import encoding, publishing
from retrieval_api.embeddings import Embeddings, positions
from retrieval_api.keywords.annotator import Annotator
from retrieval_api.learning import model as learning
from retrieval_api.learning.comparison import carried_over
from retrieval_api.learning.decision import Decider, Decision
from retrieval_api.learning.index import Index
from retrieval_api.learning.model import Examples, Model
from retrieval_api.learning.probes import Prober
from retrieval_api.models import TrainedModel
from retrieval_api.reranking.pool import Pools


@dataclass(frozen=True, eq=False)
class Catalogue:
    """A consistent view for one request. Rows are those of `embeddings` and `index`.

    The model keeps the types that it was trained with, and its arrays are over *their* outcomes.
    `in_current_types` carries them over to `tree`, so that an edit never breaks a model.
    """

    record: TrainedModel | None  # None before the first training.
    model: Model
    tree: TypeTree
    embeddings: Embeddings
    index: Index
    model_rows: np.ndarray  # Each row's place in the model's arrays; -1 for a newer image.
    present: np.ndarray = field(repr=False)  # False for images since found to be deleted.

    @property
    def model_id(self) -> int | None:
        return self.record.id if self.record else None

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.model)

    @cached_property
    def annotator(self) -> Annotator:
        return Annotator(self.model, self.index)

    @cached_property
    def pools(self) -> Pools:
        return Pools(self.model, self.index)

    @cached_property
    def allowed(self) -> np.ndarray:
        """Rows x the model's outcomes: people's word at the time of training."""
        return _gathered(self.model.allowed, self.model_rows)

    @cached_property
    def is_voted(self) -> np.ndarray:
        return self.allowed.any(axis=1)

    def in_current_types(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities @ self._moves

    def classify(self, embeddings: np.ndarray) -> np.ndarray:
        """Probabilities over the outcomes of `tree`, the last being "no vessel"."""
        return self.in_current_types(self.model.classifier.predict(embeddings))

    def decide(self, probabilities: np.ndarray, among: Sequence[str] = ()) -> Decision:
        """The class for one row of probabilities over the outcomes of `tree`."""
        return self._decider.decide(probabilities, among)

    def of_types(self, slugs: Sequence[str]) -> np.ndarray:
        """Which rows are, by votes or else by prediction, of these types or of any below them."""
        wanted = self.tree.covers[[self.tree.position[slug] for slug in slugs]].any(axis=0)
        outcomes = self._moves[:, :-1] @ wanted
        likeliest = outcomes[self._likeliest] > 0
        return likeliest | (self.index.type @ outcomes >= 0.5)

    def forget_deleted(self) -> None:
        """Call it on meeting an image that is gone."""
        existing = np.fromiter(Image.objects.values_list("id", flat=True), np.int64)
        self.present[~np.isin(self.index.image_ids, existing)] = False

    @cached_property
    def _moves(self) -> np.ndarray:
        return carried_over(self.model.tree, self.tree)

    @cached_property
    def _decider(self) -> Decider:
        return Decider(self.tree)

    @cached_property
    def _likeliest(self) -> np.ndarray:
        return self.index.type.argmax(axis=1)


_lock = threading.Lock()
_current: Catalogue | None = None
_embeddings: Embeddings | None = None
_embeddings_lock = threading.Lock()


def current_embeddings() -> Embeddings:
    """Every stored embedding of the installation's encoder. A process reads each only once."""
    global _embeddings
    key = encoding.encoder_key()
    with _embeddings_lock:
        if _embeddings is None or _embeddings.encoder_key != key:
            _embeddings = Embeddings(key)
        _embeddings = _embeddings.caught_up()
        return _embeddings


def current() -> Catalogue:
    """The catalogue as it stands, in three queries unless something has changed."""
    global _current
    with _lock:
        _current = _caught_up(_current, publishing.published(), load_tree(), current_embeddings())
        return _current


def _caught_up(
    old: Catalogue | None, record: TrainedModel | None, tree: TypeTree, embeddings: Embeddings
) -> Catalogue:
    if old is None or not _has_model(old, record, tree, embeddings.encoder_key):
        record, model = publishing.load_published() or (None, _untrained(tree))
        return _assembled(record, model, tree, embeddings)
    if old.embeddings is not embeddings:
        same_rows = old if old.embeddings.lineage is embeddings.lineage else None
        return _assembled(record, old.model, tree, embeddings, same_rows)
    return old if old.tree.nodes == tree.nodes else replace(old, tree=tree)


def _has_model(old: Catalogue, record: TrainedModel | None, tree: TypeTree, key: str) -> bool:
    if record and old.record:
        return record.folder == old.record.folder
    is_untrained = record is None and old.record is None
    return is_untrained and old.tree.nodes == tree.nodes and old.embeddings.encoder_key == key


def _untrained(tree: TypeTree) -> Model:
    dimensions = encoding.embed_prompts(["a ship"]).shape[1]
    return learning.train(tree, [], Examples.none(len(tree), dimensions), encoding.embed_prompts)


def _assembled(
    record: TrainedModel | None,
    model: Model,
    tree: TypeTree,
    embeddings: Embeddings,
    start: Catalogue | None = None,
) -> Catalogue:
    """Index the rows that `start` lacks. Images newer than the model are classified here."""
    known = len(start.index) if start else 0
    vectors = embeddings.vectors.reshape(-1, model.classifier.landmarks.shape[1])
    model_rows = positions(model.image_ids, embeddings.image_ids[known:])
    semantics = _gathered(model.semantics, model_rows)
    beliefs = _gathered(model.beliefs, model_rows)
    newer = model_rows < 0
    beliefs[newer] = model.classifier.predict(vectors[known:][newer])
    semantics[newer] = model.fold_in(beliefs[newer])
    present = np.ones(len(model_rows), bool)
    if start:
        semantics = np.concatenate([start.index.lsa, semantics])
        beliefs = np.concatenate([start.index.type, beliefs])
        model_rows = np.concatenate([start.model_rows, model_rows])
        present = np.concatenate([start.present, present])
    index = Index(embeddings.image_ids, vectors, semantics, beliefs)
    return Catalogue(record, model, tree, embeddings, index, model_rows, present)


def _gathered(array: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Those rows of the array, with zeros for -1."""
    gathered = np.zeros((len(rows), array.shape[1]), array.dtype)
    gathered[rows >= 0] = array[rows[rows >= 0]]
    return gathered
