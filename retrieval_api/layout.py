"""The catalogue as points on a plane, for the map page."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from retrieval_api.catalogue import Catalogue
from retrieval_api.learning.projection import project

MOST_POINTS = 3000


@dataclass(frozen=True)
class Layout:
    image_ids: np.ndarray
    points: np.ndarray  # Images x 2, from 0 to 1.
    slugs: list[str | None]  # Each image's type; None for no vessel.
    is_voted: np.ndarray  # Where false, the type is a prediction.
    total: int  # The points are an even sample of this many images.


_kept: WeakKeyDictionary[Catalogue, Layout] = WeakKeyDictionary()


def layout(now: Catalogue, most: int = MOST_POINTS) -> Layout:
    rows = np.flatnonzero(now.present)
    if len(rows) > most:
        rows = np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
    now.forget_deleted(rows)
    rows, total = rows[now.present[rows]], int(np.count_nonzero(now.present))
    kept = _kept.get(now)
    if kept is None or (kept.total, len(kept.points)) != (total, len(rows)):
        kept = _kept[now] = _laid_out(now, rows, total)
    return kept


def _laid_out(now: Catalogue, rows: np.ndarray, total: int) -> Layout:
    index = now.index.subset(rows)
    outcomes = index.type.argmax(axis=1)
    # A voted image is shown as what people said, however exact the model would make it.
    outcomes = np.where(now.is_voted[rows], now.model.usual_tags[outcomes], outcomes)
    current = now.in_current_types(np.eye(index.type.shape[1], dtype=np.float32))
    names = [*now.tree.slugs, None]
    slugs = [names[row.argmax()] if row.any() else None for row in current]
    points = project(outcomes, index.lsa, index.visual)
    return Layout(index.image_ids, points, [slugs[o] for o in outcomes], now.is_voted[rows], total)
