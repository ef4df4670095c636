"""Bring a large catalogue's model up to date without fitting it again.

A few more votes for types that have thousands would hardly move the classifier or the space, but
fitting them means placing every image again. A revision keeps both, and places only the images that
are new or whose votes or caption changed.
"""

from dataclasses import replace

import numpy as np

from learning.index.exact import is_large
from learning.index.sighting_vectors import SightingVectors
from learning.model import Examples, Model
from learning.sparse_rows import chunks, positions

MOST_UNLEARNT = 0.1  # Of each outcome's labels, and of all images, since the last fit.


def revised(model: Model, examples: Examples) -> Model | None:
    """None if the model should be fitted afresh. Its types and articles must be today's."""
    if not is_large(len(model.image_ids)):
        return None
    rows = positions(model.image_ids, examples.image_ids)
    kept = np.where((rows >= 0) & (model.marks[rows] == examples.marks), rows, -1)
    changed = np.flatnonzero(kept < 0)
    is_stale = np.ones(len(model.image_ids), bool)
    is_stale[kept[kept >= 0]] = False
    deleted = np.flatnonzero(is_stale & (positions(examples.image_ids, model.image_ids) < 0))
    before = model.allowed[rows[changed]] & (rows[changed] >= 0)[:, None]
    labels = (before != examples.allowed[changed]).sum(axis=0) + model.allowed[deleted].sum(axis=0)
    unlearnt = model.unlearnt + np.append(labels, len(changed) + len(deleted))
    if (unlearnt > MOST_UNLEARNT * model.learnt).any():
        return None

    def place(part: np.ndarray) -> SightingVectors:
        # The classifier has seen no vote that the stored prediction had not, so that stays.
        predictions, is_new = model.places.predictions[rows[part]], rows[part] < 0
        predictions[is_new] = model.classifier.predict(examples.embeddings[part[is_new]])
        return model.place_examples(examples, part, predictions)

    return replace(
        model,
        image_ids=examples.image_ids,
        allowed=examples.allowed,
        marks=examples.marks,
        unlearnt=unlearnt,
        places=model.places.filled(
            kept, SightingVectors.joined(place(changed[part]) for part in chunks(len(changed)))
        ),
    )
