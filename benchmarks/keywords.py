"""Five keywords a photo on Corel 5k, with precision and recall averaged over words.

The training photos are the catalogue, and their keywords its captions. Constants were chosen on
folds of the first 3,065 of those. Give NLTK a WordNet corpus to score the walk over it.
"""

import csv
from collections import Counter

import numpy as np

from benchmarks.common import print_table
from benchmarks.embedded import TREE, embedded_photos, trained
from learning.keyword_annotation import KeywordAnnotator
from learning.keywords import ranking, relations
from tools.harness.folders import DATA

WORDS = 5
VOTERS = 5  # The best of 3, 5 and 10 on the same folds.


def split(name: str) -> tuple[np.ndarray, list[str]]:
    paths, embeddings = embedded_photos("corel5k")
    with (DATA / "corel5k" / f"{name}.csv").open(newline="") as file:
        captions = {DATA / "corel5k" / r["file"]: r["keywords"] for r in csv.DictReader(file)}
    rows = [row for row, path in enumerate(paths) if path in captions]
    return embeddings[rows], [captions[paths[row]] for row in rows]


def scores(given: list[list[str]], truth: list[list[str]], words: set[str]) -> tuple[float, ...]:
    predicted, wanted = (Counter(w for each in lists for w in each) for lists in (given, truth))
    right = Counter(w for one, other in zip(given, truth, strict=True) for w in {*one} & {*other})
    precision = float(np.mean([right[word] / max(predicted[word], 1) for word in words]))
    recall = float(np.mean([right[word] / wanted[word] for word in words]))
    return precision, recall, 2 * precision * recall / (precision + recall)


def main() -> None:
    (catalogue, captions), (photos, wanted) = split("train"), split("test")
    truth = [each.split() for each in wanted]
    words = {word for each in truth for word in each} & {*" ".join(captions).split()}
    everything = np.ones(len(catalogue), bool)

    def voted(photo: np.ndarray) -> list[str]:
        nearest = np.argsort(-catalogue @ photo)[:VOTERS]
        votes = Counter(word for row in nearest for word in captions[row].split())
        return [word for word, _ in votes.most_common(WORDS)]

    def annotated(annotator: KeywordAnnotator, walk: float) -> list[list[str]]:
        given = []
        for photo, outcomes in zip(photos, annotator.model.classifier.predict(photos), strict=True):
            probabilities = annotator.probabilities(
                photo, outcomes, annotator.neighbours(photo, everything), walk
            )
            given.append(
                [
                    k.word
                    for k in ranking.top_keywords(annotator.model.lexicon, probabilities, WORDS)
                ]
            )
        return given

    plain = KeywordAnnotator(*trained(catalogue, captions=captions))
    methods = {
        "plain neighbour voting": [voted(photo) for photo in photos],
        "weighted neighbours, no walk": annotated(plain, 0),
        "with the walk over the tagset (default without WordNet)": annotated(plain, ranking.WALK),
    }
    if look_up := relations.from_wordnet(TREE):
        linked = KeywordAnnotator(*trained(catalogue, captions=captions, look_up=look_up))
        methods["with the walk over WordNet (default with it)"] = annotated(linked, ranking.WALK)
        methods["with a walk of 0.7 over WordNet"] = annotated(linked, 0.7)
    print(f"{len(photos)} photos, {len(words)} words\n")
    rows = [(name, *scores(given, truth, words)) for name, given in methods.items()]
    print_table(("method", "precision", "recall", "F1"), rows)


if __name__ == "__main__":
    main()
