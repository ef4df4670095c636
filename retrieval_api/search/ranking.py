"""Order a search's results: by its text or picture, its filters and its feedback."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from learning.index import feedback
from learning.index.exact import QueryVector
from learning.query_vectors import PHOTO_BESIDE_TEXT
from learning.reranking.pool import Pool
from retrieval_api.search.query import Query
from retrieval_api.serving.catalogue import Catalogue

if TYPE_CHECKING:
    from retrieval_api.search.answering import Subject

Ranking = tuple[np.ndarray, np.ndarray, np.ndarray]  # Rows, scores, and each space's part in them.
Ranker = Callable[[QueryVector, int], Ranking]


def rank(
    now: Catalogue,
    query: Query,
    text: "Subject | None",
    picture: "Subject | None",
    of_types: np.ndarray,
) -> Ranking:
    """The results to one past the page's end.

    A text's pool never depends on the feedback, so feedback only reorders what a click or a chip
    has chosen from it.
    """
    subject = picture or text
    assert subject is not None, "A Query has one or the other."
    eligible = now.present & of_types & ~left_out(now, query)
    pool = text_pool(now, text, of_types) if text and (picture or query.narrow) else None
    if query.narrow:
        members = rows_by_type(now, pool).get(query.narrow, []) if pool else []
        eligible &= _flags(now, members)

    ranker: Ranker = partial(_of_catalogue, now, eligible)
    if text and picture:
        ranker = partial(_of_pool, now, eligible, pool, picture, query.mode)
    return ranker(_with_feedback(now, query, subject, ranker), query.offset + query.k + 1)


def text_pool(now: Catalogue, text: "Subject", of_types: np.ndarray) -> Pool | None:
    """A text's best results, which every click on them shares. None if it has no results."""
    return now.pools.for_text(text.probe, now.present & of_types) if _finds(text.probe) else None


def rows_by_type(now: Catalogue, pool: Pool) -> dict[str, list[int]]:
    """The pool's rows by the very type that they are shown as, so not by the types above it."""
    rows: dict[str, list[int]] = {}
    now.forget_deleted(pool.rows)
    for row, shown in zip(pool.rows.tolist(), now.types.of_rows(pool.rows), strict=True):
        for outcome in shown.outcomes:
            if outcome < len(now.tree) and now.present[row]:
                rows.setdefault(now.tree.slugs[outcome], []).append(row)
    return rows


def left_out(now: Catalogue, query: Query) -> np.ndarray:
    """A flag for each row: the query's own image and the disliked ones are no results."""
    return _flags(now, _rows_of(now, [*query.unlike, query.image_id or 0]))


def _of_catalogue(now: Catalogue, eligible: np.ndarray, probe: QueryVector, top: int) -> Ranking:
    rows, scores = now.index.rank(probe, top if _finds(probe) else 0, eligible)
    return rows, scores, now.index.parts(probe, rows)


def _of_pool(
    now: Catalogue,
    eligible: np.ndarray,
    pool: Pool | None,
    picture: "Subject",
    mode: str,
    probe: QueryVector,
    top: int,
) -> Ranking:
    if pool is None:
        return _of_catalogue(now, eligible, probe, 0)
    if mode == "hybrid":
        parts = pool.parts_with_signatures(probe, picture.embedding, picture.chances)
    else:
        parts = pool.parts(probe)
    kept = eligible[pool.rows]
    rows, scores = now.index.best(pool.rows[kept], parts[kept].sum(axis=1), top)
    return rows, scores, parts[np.searchsorted(pool.rows, rows)]


def _with_feedback(now: Catalogue, query: Query, subject: "Subject", ranker: Ranker) -> QueryVector:
    if not (query.like or query.unlike):
        return subject.probe

    def probes(rows: np.ndarray) -> list[QueryVector]:
        images = now.index.subset(rows)
        spaces = zip(images.visual, images.lsa, images.type, strict=True)
        return [now.prober.image(*vectors, query.mode) for vectors in spaces]

    probe = feedback.towards(subject.probe, probes(_rows_of(now, query.like)))
    disliked = _rows_of(now, query.unlike)
    if not len(disliked) or not len(best := ranker(probe, feedback.TYPICAL_RESULTS)[0]):
        return probe
    is_text = subject.reading is not None
    if is_text:  # A text may allow several types. A picture shows one.
        probe = feedback.with_less_of_types(probe, now.index.type[disliked], now.index.type[best])
    scale = PHOTO_BESIDE_TEXT if is_text and query.mode == "visual" else 1
    return feedback.away_from(probe, probes(disliked), probes(best), scale)


def _finds(probe: QueryVector) -> bool:
    """In LSA alone, a query that has no known word is like nothing."""
    return bool(probe.visual.any() or probe.lsa.any())


def _rows_of(now: Catalogue, image_ids: Sequence[int]) -> np.ndarray:
    """Of the images that are still there: a shared link outlives those that it names."""
    rows = now.embeddings.rows_of(image_ids)
    return rows[rows >= 0]


def _flags(now: Catalogue, rows: np.ndarray | list[int]) -> np.ndarray:
    flags = np.zeros(len(now.present), bool)
    flags[rows] = True
    return flags
