"""Retrieval quality on the MED and CRAN collections, and the cost of a query.

python -m benchmarks.lsa_quality
"""

import csv
from collections import defaultdict
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import lsa_engine
from benchmarks.common import median_seconds, print_table
from benchmarks.lsa_corpora import articles, passages, read_rows
from benchmarks.lsa_speed import terms
from lsa_engine import weighting
from lsa_engine.cpu import Cpu
from lsa_engine.svd import Product, truncated_svd
from tools.harness.folders import DATA

K = 100


@dataclass
class Collection:
    documents: list[str]
    queries: list[str]
    relevant: list[list[int]]
    """For each query, indices into the documents."""


def read_collection(name: str) -> Collection:
    folder = DATA / "ir" / name
    documents, queries = read_rows(folder / "docs.jsonl"), read_rows(folder / "queries.jsonl")
    index = {document["id"]: at for at, document in enumerate(documents)}
    relevant = defaultdict(list)
    for row in csv.DictReader((folder / "qrels.csv").read_text().splitlines()):
        if row["code"] != "-1":
            relevant[int(row["query_id"])].append(index[int(row["doc_id"])])
    return Collection(
        [document["text"] for document in documents],
        [query["text"] for query in queries],
        [relevant[query["id"]] for query in queries],
    )


def ship_collections() -> dict[str, Collection]:
    """Tasks that share nothing with MED and CRAN, for choosing the defaults."""
    ships = read_rows(DATA / "ship_descriptions/ships.jsonl")
    labels = sorted({ship["label"] for ship in ships})
    by_label = [[i for i, ship in enumerate(ships) if ship["label"] == label] for label in labels]
    split = [text.split() for text in articles()]
    return {
        "ships by type name": Collection([ship["rest"] for ship in ships], labels, by_label),
        "a ship's passages": by_opening([(ship["text"], ship["rest"]) for ship in ships]),
        "a type's passages": by_opening([(" ".join(w[:25]), " ".join(w[25:])) for w in split]),
    }


def by_opening(texts: list[tuple[str, str]]) -> Collection:
    """A text's opening words should find the passages of the rest of it."""
    collection = Collection([], [], [])
    for opening, rest in texts:
        first = len(collection.documents)
        collection.documents += passages([rest])
        if len(collection.documents) > first + 1:
            collection.queries.append(opening)
            collection.relevant.append(list(range(first, len(collection.documents))))
    return collection


def precisions(scores: np.ndarray, collection: Collection) -> list[np.ndarray]:
    """For each query, the precision at each of its relevant documents in turn."""
    curves = []
    for row, relevant in zip(scores, collection.relevant, strict=True):
        ranks = 1 + np.flatnonzero(np.isin(np.argsort(-row, kind="stable"), relevant))
        curves.append(np.arange(1, len(ranks) + 1) / ranks)
    return curves


def mean_average_precision(scores: np.ndarray, collection: Collection) -> float:
    return np.mean([curve.mean() for curve in precisions(scores, collection)])


def nine_point_precision(scores: np.ndarray, collection: Collection) -> float:
    """Interpolated precision, averaged over recall 0.1 to 0.9."""
    return np.mean(
        [
            curve[-(-tenths * len(curve) // 10) - 1 :].max()
            for curve in precisions(scores, collection)
            for tenths in range(1, 10)
        ]
    )


def ours(collection: Collection, **settings: str) -> np.ndarray:
    space = lsa_engine.fit(collection.documents, K, **settings)
    return np.array([space.document_vectors @ space.fold_in(text) for text in collection.queries])


def scikit_learn(collection: Collection, reduce: bool) -> np.ndarray:
    vectorizer = TfidfVectorizer(analyzer=terms, sublinear_tf=True)
    documents = vectorizer.fit_transform(collection.documents)
    queries = vectorizer.transform(collection.queries)
    if reduce:
        svd = TruncatedSVD(K, random_state=0).fit(documents)
        documents, queries = svd.transform(documents), svd.transform(queries)
    return cosine_similarity(queries, documents)


def deerwester(collection: Collection) -> None:
    """Raw counts of unstemmed words that occur in two documents or more, and no normalisation."""
    vectorizer = CountVectorizer(analyzer=lsa_engine.words, min_df=2, dtype=np.float32)
    documents = vectorizer.fit_transform(collection.documents)
    queries = vectorizer.transform(collection.queries)
    _, vectors = truncated_svd(Product([documents], Cpu()), K)
    scores = {
        "LSA": (cosine_similarity(queries @ vectors, documents @ vectors), 0.51),
        "term matching": (cosine_similarity(queries, documents), 0.45),
    }
    print(f"\nMED with Deerwester et al.'s settings, {documents.shape[1]:,} terms")
    print_table(
        ["", "here", "published"],
        ([name, nine_point_precision(s, collection), paper] for name, (s, paper) in scores.items()),
    )


def entropy_powers() -> None:
    collections = ship_collections()

    def row(power: float) -> list[float]:
        with patch.object(weighting, "ENTROPY_POWER", power):
            return [power, *(mean_average_precision(ours(c), c) for c in collections.values())]

    print()
    print_table(["power", *collections], map(row, (0.75, 1.0, 1.25, 1.5)))


def main() -> None:
    med, cran = collections = [read_collection(name) for name in ("med", "cran")]
    contenders = {
        "`fit`, defaults": ours,
        '`fit`, "tfidf"': lambda collection: ours(collection, weighting="tfidf"),
        "scikit-learn LSA, sublinear TF-IDF": lambda collection: scikit_learn(collection, True),
        "the same without the SVD": lambda collection: scikit_learn(collection, False),
    }
    print_table(
        ["mean average precision", "MED", "CRAN"],
        (
            [name, *(mean_average_precision(score(c), c) for c in collections)]
            for name, score in contenders.items()
        ),
    )
    deerwester(med)
    entropy_powers()

    space = lsa_engine.fit(cran.documents)
    for method in (space.fold_in, space.search):
        seconds = median_seconds(lambda method=method: list(map(method, cran.queries)))
        print(f"{method.__name__}, a CRAN query: {1e6 * seconds / len(cran.queries):.0f} µs")


if __name__ == "__main__":
    main()
