"""Recall@10 of each kind of query, against scoring every image."""

import numpy as np

from benchmarks.doors_catalogue import inside, queries

TOP = 10
ROUNDING = 2e-5  # Scores have five decimals, and an image that ties with the tenth is as good.


def measure(shipsight):
    yield from inside(shipsight, recalls).items()


def recalls():
    """Runs inside the installation."""
    from retrieval_api.search import answering
    from retrieval_api.search.query import MODES
    from retrieval_api.serving import catalogue

    now = catalogue.latest()
    photos, texts, ids = queries(len(now.index))
    asked = {}
    for mode in MODES:
        asked[f"`image_id`, {mode}"] = [
            answering.picture_subject(now, None, id, mode) for id in ids
        ]
        asked[f"text, {mode}"] = [answering.text_subject(now, text, mode) for text in texts]
    asked["photo, hybrid"] = [answering.picture_subject(now, p.read_bytes(), None) for p in photos]
    probes = [subject.probe for subjects in asked.values() for subject in subjects]
    shares = np.split(recall_of(now.index, probes), len(asked))
    return {name: f"{np.nanmean(each):.3f}" for name, each in zip(asked, shares, strict=True)}


def recall_of(index, probes):
    """For each probe; NaN for an empty one. A catalogue image's own row does not count."""
    from learning.sparse_rows import chunks

    def joined(spaces):
        return np.hstack([spaces.visual, spaces.lsa, spaces.type]).astype(np.float32)

    wanted = np.array([joined(probe) for probe in probes])
    best = np.full((len(probes), TOP + 1), -np.inf, np.float32)
    for part in chunks(len(index)):
        scores = np.hstack([best, wanted @ joined(index.subset(part)).T])
        best = np.sort(np.partition(scores, -TOP - 1)[:, -TOP - 1 :])[:, ::-1]
    shares = np.full(len(probes), np.nan)
    for number in np.flatnonzero(wanted.any(axis=1)):
        found = index.subset(index.rank(probes[number], TOP + 1)[0])
        visual = probes[number].visual
        own = int(visual.any() and (found.visual @ visual).max() > 0.9999 * np.linalg.norm(visual))
        scores = (joined(found) @ wanted[number])[: TOP + own]
        shares[number] = ((scores >= best[number, TOP + own - 1] - ROUNDING).sum() - own) / TOP
    return shares
