"""What keywords, re-ranking and recognition add to a query, once its picture or text is embedded.

The catalogue is pixabay_boats with its captions, and then noisy copies of it.
"""

import csv

import numpy as np

from benchmarks.common import median_seconds, print_table
from benchmarks.embedded import TREE, embed_texts, embedded_photos, trained
from learning.keyword_annotation import KeywordAnnotator
from learning.keywords import ranking
from learning.query_vectors import QueryEncoder
from learning.recognition.ontology import default_ontology
from learning.recognition.reasoning import Reasoner
from learning.reranking.pool import PoolCache
from lsa_engine.space import unit
from tools.harness.folders import DATA

COPIES = (1, 20)  # Larger catalogues have an approximate index.


def milliseconds(copies: int) -> list[object]:
    paths, embeddings = embedded_photos("photos/pixabay_boats")
    folder = DATA / "photos" / "pixabay_boats"
    with (folder / "manifest.csv").open(newline="") as file:
        captions = {folder / row["image"]: row["caption"] for row in csv.DictReader(file)}
    vectors = np.tile(embeddings, (copies, 1))
    vectors += 0.01 * np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
    model, index = trained(unit(vectors), captions=[captions[path] for path in paths] * copies)

    photo, everything, [text] = embeddings[0], np.ones(len(index), bool), embed_texts(["boat"])
    outcomes = model.classifier.predict(photo[None])[0]
    query = QueryEncoder(model).text(text, model.reader.read("boat", text), "hybrid")
    clicked = QueryEncoder(model).photo(photo, outcomes)
    annotator, pools = KeywordAnnotator(model, index), PoolCache(model, index)
    reasoner = Reasoner(default_ontology(), TREE)

    def annotate() -> None:
        probabilities = annotator.probabilities(
            photo, outcomes, annotator.neighbours(photo, everything)
        )
        ranking.top_keywords(model.lexicon, probabilities, 10)

    def click(kept: PoolCache) -> None:
        pool = kept.for_text(query, everything)
        assert pool is not None
        pool.parts_with_signatures(clicked, photo, outcomes)

    works = (
        lambda: index.rank(query, 5, everything),
        annotate,
        lambda: click(PoolCache(model, index)),
        lambda: click(pools),
        lambda: reasoner.recognize(outcomes, model.recognizer.kind_probabilities(photo)),
    )
    return [f"{len(index):,}", *(1000 * median_seconds(work, 31) for work in works)]


if __name__ == "__main__":
    header = ("images", "plain ranking", "keywords", "first click", "later click", "recognition")
    print_table(header, map(milliseconds, COPIES))
