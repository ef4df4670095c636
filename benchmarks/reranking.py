"""Precision@20 for the clicked type, when one click re-ranks an ambiguous query's results.

Every result is clicked in turn. Precision is averaged over a type's clicks, then over the types
that have at least ten results. Constants were chosen on the `catalogue` folders and on the even
rows of pixabay_boats; this scores the `test` folders and the odd rows. No image has a caption.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.common import print_table
from benchmarks.embedded import embed_texts, embedded_photos, trained
from learning.query_vectors import QueryEncoder
from learning.reranking.pool import SIGNATURE_SHARE, PoolCache

TOP, FEWEST_OF_TYPE = 20, 10
SETS = (
    ("kaggle_ships10", ("carrier", "cargo", "boat")),
    ("av_ships5", ("carrier", "cargo")),
    ("pixabay_boats", ("boat",)),
)


def precision(scores: np.ndarray, slugs: np.ndarray) -> float:
    """`scores` is clicks x results. The clicked image is left out of its own results."""
    scores = np.where(np.eye(len(slugs), dtype=bool), -np.inf, scores)
    hits = slugs[np.argsort(-scores, axis=1, kind="stable")[:, :TOP]] == slugs[:, None]
    types = [slug for slug in set(slugs) if (slugs == slug).sum() >= FEWEST_OF_TYPE]
    return float(np.mean([hits[slugs == slug].mean() for slug in types]))


def rows(tagged_share: float) -> Iterator[tuple]:
    for name, texts in SETS:
        paths, embeddings = embedded_photos(f"photos/{name}")
        held = [n for n, path in enumerate(paths) if path.parent.parent.name == "test"]
        held = held or list(range(1, len(paths), 2))
        slugs = np.array([paths[n].parent.name for n in held])
        tagged = np.random.default_rng(0).random(len(held)) < tagged_share
        model, index = trained(embeddings[held], np.where(tagged, slugs, "").tolist())
        for text, embedding in zip(texts, embed_texts(texts), strict=True):
            query_encoder = QueryEncoder(model)
            query = query_encoder.text(embedding, model.reader.read(text, embedding), "hybrid")
            pool = PoolCache(model, index).for_text(query, np.ones(len(index), bool))
            assert pool is not None
            results = pool.results
            clicks = [
                (query_encoder.indexed(vectors, "hybrid"), vectors["visual"], vectors["type"])
                for vectors in map(results.vectors_at, range(len(results)))
            ]
            apart = np.stack([np.eye(pool.signatures.shape[1]) / 2] * 2)
            uncorrelated = replace(pool, space=replace(pool.space, correlations=apart))
            ways = ((uncorrelated, 1), (pool, 1), (pool, 0), (pool, SIGNATURE_SHARE))
            rankings = [
                pool.text_parts.sum(axis=1),
                results.spaces["visual"] @ results.spaces["visual"].T,
            ]
            rankings += [
                np.sum([each.parts_with_signatures(*click, share) for click in clicks], axis=2)
                for each, share in ways
            ]
            figures = [precision(scores, slugs[pool.rows]) for scores in rankings]
            yield name, text, *figures, pool.signatures.shape[1]


def main() -> None:
    methods = ("text", "embeddings", "uncorrelated", "signatures", "photo search", "default")
    header = ("photos", "query", *methods, "classes")
    for share in (0.0, 0.2):
        print(f"\n{share:.0%} of the images are tagged.\n")
        table = list(rows(share))
        print_table(header, [*table, ("mean", "", *np.mean([r[2:] for r in table], 0).tolist())])


if __name__ == "__main__":
    main()
