"""The catalogue as points on a plane, for the map page."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from learning.map_projection import project
from retrieval_api.serving.catalogue import Catalogue
from retrieval_api.serving.shown_types import ShownType

MOST_POINTS = 3000


@dataclass(frozen=True)
class Layout:
    image_ids: np.ndarray
    points: np.ndarray  # Images x 2, from 0 to 1.
    types: list[ShownType]  # An image lies on the island of its first outcome.
    total: int  # The points are a random sample of this many images.


_cache: WeakKeyDictionary[Catalogue, Layout] = WeakKeyDictionary()


def layout_of(catalogue: Catalogue, slugs: Sequence[str] = (), image_id: int = 0) -> Layout:
    """Of the images of those types and below them, or of all. A sample includes that image."""
    wanted = catalogue.types.within(slugs) if slugs else True
    rows = np.flatnonzero(catalogue.is_searchable & wanted)
    if len(rows) > MOST_POINTS:
        sample = np.random.default_rng(0).choice(rows, MOST_POINTS, replace=False)
        rows = np.union1d(sample, rows[catalogue.index.sighting_ids[rows] == image_id])
    catalogue.forget_deleted(rows)
    rows, total = (
        rows[catalogue.is_searchable[rows]],
        int(np.count_nonzero(catalogue.is_searchable & wanted)),
    )
    image_ids, types = catalogue.index.sighting_ids[rows], catalogue.types.of_rows(rows)
    cached = _cache.get(catalogue)
    if cached and cached.types == types and np.array_equal(cached.image_ids, image_ids):
        points = cached.points
    else:
        index = catalogue.index.subset(rows)
        points = project(
            np.array([each.outcomes[0] for each in types]),
            index.spaces["lsa"],
            index.spaces["visual"],
        )
    _cache[catalogue] = layout = Layout(image_ids, points, types, total)
    return layout
