"""Scores of a model on labelled photos: the same for `evaluate` and for the models page."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from retrieval_api.learning import calibration
from retrieval_api.learning.decision import Decider, nearest_listed, shows_no_vessel
from retrieval_api.learning.index import Index, Probe
from retrieval_api.learning.model import Model
from retrieval_api.learning.prior import EmbedTexts
from retrieval_api.learning.probabilities import shares
from retrieval_api.learning.probes import Prober

UNKNOWN = -1


@dataclass(frozen=True)
class Trial:
    """Photos to classify and to search with."""

    slugs: Sequence[str]
    truth: np.ndarray  # Each photo's index in `slugs`.
    embeddings: np.ndarray
    probabilities: np.ndarray
    image_ids: np.ndarray  # Where a photo is in the index, it is left out of its own results.


def labels_among(model: Model, allowed: np.ndarray, slugs: Sequence[str]) -> np.ndarray:
    """The one listed type that each partial label lies within, or UNKNOWN."""
    inside = shares(allowed.astype(np.float32)) @ nearest_listed(model.tree, slugs)
    return np.where(inside.max(axis=1, initial=0) > 0.5, inside.argmax(axis=1), UNKNOWN)


def score(
    model: Model,
    trial: Trial,
    index: Index,
    index_labels: np.ndarray,
    embed_texts: EmbedTexts,
    k: int = 5,
    most_searches: int | None = None,
) -> dict[str, Any]:
    """JSON-ready scores. `index_labels` gives each indexed image's type, as `truth` does.

    Precision is the share of the first k results that have the query's type. Recall is the share
    of a type's R images that come within the first R results.
    """
    slugs, truth, prober = trial.slugs, trial.truth, Prober(model)
    listed = nearest_listed(model.tree, slugs)
    mass = shares(trial.probabilities.astype(float) @ listed + 1e-300)
    predicted = mass.argmax(axis=1)
    bins = calibration.reliability(mass.max(axis=1), predicted == truth)
    confusion = np.zeros((len(slugs), len(slugs)), int)
    np.add.at(confusion, (truth, predicted), 1)

    def retrieve(probe: Probe, label: int, own_id: int = UNKNOWN) -> tuple[float, float]:
        others = index.image_ids != own_id
        relevant = int((index_labels[others] == label).sum())
        if not (index_labels != UNKNOWN).any():
            return np.nan, np.nan
        hits = index_labels[index.rank(probe, max(k, relevant), others)[0]] == label
        return hits[:k].sum() / k, hits[:relevant].mean() if relevant else np.nan

    searched = np.random.default_rng(0).permutation(len(truth))[:most_searches]
    by_photo = np.full((len(truth), 2), np.nan)
    decider, is_right = Decider(model.tree), []
    for row in searched:
        probe = prober.photo(trial.embeddings[row], trial.probabilities[row])
        by_photo[row] = retrieve(probe, truth[row], trial.image_ids[row])
        answer = decider.decide(trial.probabilities[row]).predicted
        is_right.append(bool(answer and listed[model.tree.position[answer.slug], truth[row]]))

    types = []
    names = [model.tree[slug].label for slug in slugs]
    for label, (name, embedding) in enumerate(zip(names, embed_texts(names), strict=True)):
        probe = prober.text(name, embedding, model.reader.read(name, embedding), "hybrid")
        text_precision, text_recall = retrieve(probe, label)
        photos = truth == label
        types.append(
            {
                "slug": slugs[label],
                "label": name,
                "images": int(photos.sum()),
                "accuracy": _mean(predicted[photos] == label),
                "image_precision": _mean(by_photo[photos, 0]),
                "image_recall": _mean(by_photo[photos, 1]),
                "text_precision": _mean(text_precision),
                "text_recall": _mean(text_recall),
            }
        )
    return {
        "images": len(truth),
        "k": k,
        "accuracy": _mean(predicted == truth),
        "accuracy_among_all": _mean(is_right),
        "precision": _mean(by_photo[:, 0]),
        "recall": _mean(by_photo[:, 1]),
        "calibration_error": calibration.expected_error(bins),
        "refused": _mean(shows_no_vessel(trial.probabilities)),
        "types": types,
        "confusion": confusion.tolist(),
        "calibration": [asdict(each) for each in bins],
    }


def _mean(values: Any) -> float | None:
    """None where nothing was measured."""
    values = np.atleast_1d(np.asarray(values, float))
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None
