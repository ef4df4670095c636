"""Work out the consensus of all votes, and store what changed in it and in the queue."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from core.batching import batches
from core.database import sql
from core.database.locks import write_lock
from kb.models import Sighting
from learning.consensus import priority
from learning.consensus.aggregation import Consensus, infer
from learning.consensus.vote_arrays import BLIND, Floats
from learning.tree import TypeTree
from tagging.consensus.loading import LoadedVotes, labels_of, load_tally, type_ids
from tagging.consensus.passes import Pass, Superseded
from tagging.consensus.summary import summarise
from tagging.models import Annotator, QueueEntry, Status, Summary
from tagging.queue import entries

MOST_SKIPS = 3
STANDING = ("status", "target_votes", "is_suspect", "asks_blind", "priority")
# Every vote moves every figure a little. Smaller moves than this are not worth a write.
PRECISION = 0.005

Tags = list[tuple[int, float]]


def recompute_consensus() -> tuple[LoadedVotes, Consensus]:
    """Compute the consensus and return it. It is stored, unless a newer pass has overtaken it."""
    current, tally, consensus = _compute()
    try:
        _store(current, tally, consensus)
    except Superseded:
        # The newer pass may die halfway, and exports take "no job" to mean "all is stored".
        entries.request_consensus()
    return tally, consensus


def refresh_fully() -> None:
    """Return only once a consensus of all the votes cast so far is stored whole."""
    while True:
        with suppress(Superseded):
            return _store(*_compute())


def read_predictions(stored: Sequence[str | None], tree: TypeTree) -> Floats:
    """Images x outcomes. What was too small to store is spread evenly."""
    lists = json.loads(f"[{','.join(text or '[]' for text in stored)}]")
    rows = np.repeat(np.arange(len(lists)), np.array([len(pairs) for pairs in lists], dtype=int))
    ids, chances = np.array([pair for pairs in lists for pair in pairs]).reshape(-1, 2).T
    labels = labels_of(ids, tree)
    known = labels != BLIND
    prediction = np.zeros((len(lists), len(tree) + 1), np.float32)
    prediction[rows[known], labels[known]] = chances[known]
    total = prediction.sum(axis=1, keepdims=True)
    return prediction + (total > 0) * np.maximum(1 - total, 0) / prediction.shape[1]


def _ranked_tags(tally: LoadedVotes, consensus: Consensus) -> Iterator[tuple[int, Tags]]:
    tags = consensus.tags
    rows = np.repeat(np.arange(tags.shape[0]), np.diff(tags.indptr))
    order = np.lexsort((-tags.data, tags.indices != consensus.label[rows], rows))
    ids = type_ids(tally.tree)[tags.indices[order]]
    pairs = list(zip(ids.tolist(), tags.data[order].astype(float).round(3).tolist(), strict=True))
    ends = tags.indptr.tolist()
    for row, sighting_id in enumerate(tally.sighting_ids.tolist()):
        yield sighting_id, pairs[ends[row] : ends[row + 1]]


def _compute() -> tuple[Pass, LoadedVotes, Consensus]:
    with write_lock():
        entries.admit_new()
    current = Pass()
    tally = load_tally()
    return current, tally, infer(tally.ballots, tally.tree)


def _store(current: Pass, tally: LoadedVotes, consensus: Consensus) -> None:
    current.supersede_older()
    _store_tags(current, tally, consensus)
    _store_standings(current, tally, consensus)
    checked = consensus.fit.checked.astype(int).tolist()
    figures = summarise(tally, consensus)
    with current.fenced():
        sql.update(Annotator, ["checked"], zip(tally.annotator_ids.tolist(), checked, strict=True))
        Summary.objects.update_or_create(id=1, defaults={"figures": figures})


def _store_tags(current: Pass, tally: LoadedVotes, consensus: Consensus) -> None:
    before: dict[int, Tags] = defaultdict(list)
    for sighting_id, type_id, confidence in sql.run(
        "SELECT sighting_id, COALESCE(type_id, 0), confidence FROM tagging_consensustag"
        " ORDER BY sighting_id, rank"
    ):
        before[sighting_id].append((type_id, confidence))
    changes = {
        sighting_id: tags
        for sighting_id, tags in _ranked_tags(tally, consensus)
        if _differ(before.pop(sighting_id, []), tags)
    }
    changes |= {sighting_id: [] for sighting_id in before}
    for sighting_ids in batches(changes):
        with current.fenced():
            # Rulings, merges and deletes since the votes were read stand until the next pass.
            types = {0, *(id for (id,) in sql.run("SELECT id FROM kb_shiptype"))}
            writable = sql.existing(
                Sighting,
                (
                    sighting_id
                    for sighting_id in current.with_same_ruling(sighting_ids)
                    if all(type_id in types for type_id, _ in changes[sighting_id])
                ),
            )
            sql.run(
                f"DELETE FROM tagging_consensustag WHERE sighting_id IN {sql.id_list(writable)}"
            )
            sql.insert(
                "tagging_consensustag (sighting_id, type_id, rank, confidence)",
                [
                    (sighting_id, type_id or None, rank, confidence)
                    for sighting_id in sorted(writable)
                    for rank, (type_id, confidence) in enumerate(changes[sighting_id])
                ],
            )


def _differ(old: Tags, new: Tags) -> bool:
    return len(old) != len(new) or any(
        a != b or abs(p - q) > PRECISION for (a, p), (b, q) in zip(old, new, strict=True)
    )


def _store_standings(current: Pass, tally: LoadedVotes, consensus: Consensus) -> None:
    before = {
        row[0]: row[1:]
        for row in sql.run(
            f"SELECT sighting_id, prediction, {', '.join(STANDING)} FROM tagging_queueentry e"
            " WHERE status <> 'untagged'"
            " OR EXISTS (SELECT 1 FROM tagging_vote WHERE sighting_id = e.sighting_id)"
            " OR EXISTS (SELECT 1 FROM tagging_ruling WHERE sighting_id = e.sighting_id)"
        )
    }
    voted = tally.sighting_ids.tolist()
    stored = [before[id][0] if id in before else None for id in voted]
    vocabulary = priority.Vocabulary(tally.ballots.named.sum(axis=0), tally.tree)
    standings = dict(zip(voted, _of_voted(tally, consensus, stored, vocabulary), strict=True))
    # Images that were only skipped, or whose votes were all withdrawn.
    others = list(before.keys() - standings.keys())
    prediction = read_predictions([before[id][0] for id in others], tally.tree)
    risks = priority.of_unvoted(prediction, vocabulary)
    risks[~prediction.any(axis=1)] = entries.UNPREDICTED_PRIORITY
    for sighting_id, risk in zip(others, risks.tolist(), strict=True):
        standings[sighting_id] = (Status.UNTAGGED.value, 1, False, False, risk)
    for (sighting_id,) in sql.run(
        "SELECT sighting_id FROM tagging_vote WHERE verdict IN ('skip', 'proposal')"
        f" GROUP BY sighting_id HAVING COUNT(*) >= {MOST_SKIPS}"
    ):
        if sighting_id in standings and standings[sighting_id][1]:
            standings[sighting_id] = (Status.UNCLEAR.value, 0, *standings[sighting_id][2:])
    changes = (
        (id, *new[:-1], new[-1] + entries.shuffle(id))
        for id, new in standings.items()
        if id in before
        and (before[id][1:-1] != new[:-1] or abs(before[id][-1] - new[-1]) > PRECISION)
    )
    for rows in batches(changes):
        with current.fenced():
            writable = current.with_same_ruling(row[0] for row in rows)
            sql.update(QueueEntry, STANDING, (row for row in rows if row[0] in writable))


def _of_voted(
    tally: LoadedVotes,
    consensus: Consensus,
    predictions: Sequence[str | None],
    vocabulary: priority.Vocabulary,
) -> Iterator[tuple[Any, ...]]:
    people = tally.people
    need = priority.of_voted(
        consensus, read_predictions(predictions, tally.tree), people, vocabulary
    )
    status = np.select(
        [consensus.is_ruled, need.is_settled, consensus.is_split | ~need.wants_vote, people == 0],
        [Status.RULED.value, Status.SETTLED.value, Status.DISPUTED.value, Status.IMPORTED.value],
        Status.OPEN.value,
    )
    target_votes = np.where(need.wants_vote, people + 1, 0)
    columns = (status, target_votes, need.is_suspect, need.asks_blind, need.priority)
    return zip(*(column.tolist() for column in columns), strict=True)
