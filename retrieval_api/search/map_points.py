"""The catalogue as points on a plane, for the map page."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from learning.map_projection import project
from retrieval_api.serving.catalogue import Catalogue
from retrieval_api.serving.image_types import ShownType

MOST_POINTS = 3000


@dataclass(frozen=True)
class Layout:
    image_ids: np.ndarray
    points: np.ndarray  # Images x 2, from 0 to 1.
    types: list[ShownType]  # An image lies on the island of its first outcome.
    total: int  # The points are a random sample of this many images.


_kept: WeakKeyDictionary[Catalogue, Layout] = WeakKeyDictionary()


def layout(now: Catalogue, slugs: Sequence[str] = (), image_id: int = 0) -> Layout:
    """Of the images of those types and below them, or of all. A sample includes that image."""
    wanted = now.types.within(slugs) if slugs else True
    rows = np.flatnonzero(now.present & wanted)
    if len(rows) > MOST_POINTS:
        sample = np.random.default_rng(0).choice(rows, MOST_POINTS, replace=False)
        rows = np.union1d(sample, rows[now.index.image_ids[rows] == image_id])
    now.forget_deleted(rows)
    rows, total = rows[now.present[rows]], int(np.count_nonzero(now.present & wanted))
    image_ids, types = now.index.image_ids[rows], now.types.of_rows(rows)
    kept = _kept.get(now)
    if kept and kept.types == types and np.array_equal(kept.image_ids, image_ids):
        points = kept.points
    else:
        index = now.index.subset(rows)
        points = project(np.array([each.outcomes[0] for each in types]), index.lsa, index.visual)
    _kept[now] = laid = Layout(image_ids, points, types, total)
    return laid
