"""The figures that need every vote, worked out with the consensus so that no page has to."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

import numpy as np

from core.database import sql
from learning.consensus.aggregation import Consensus
from learning.consensus.agreement import krippendorff_alpha
from learning.consensus.vote_arrays import (
    BLIND,
    Flags,
    class_labels,
    label_conditions,
    label_covers,
)
from tagging.consensus.loading import LoadedVotes, type_ids
from tagging.review.dashboard import DAYS, count_progress

CONFUSIONS = 3


def summarise(tally: LoadedVotes, consensus: Consensus) -> dict[str, Any]:
    ballots, ids = tally.ballots, type_ids(tally.tree)
    counts = zip(ids.tolist(), ballots.named.sum(axis=0).astype(int).tolist(), strict=True)
    days = sql.run(
        "SELECT DATE(cast_at), COUNT(*) FROM tagging_vote WHERE cast_at > %s"
        " AND verdict IN ('tags', 'not-a-ship') AND via NOT IN ('source', 'table') GROUP BY 1",
        sql.moment(-timedelta(days=DAYS)),
    )
    return {
        "progress": count_progress(),
        "votes": len(ballots.image),
        "alpha": krippendorff_alpha(ballots, tally.tree),
        "votes_by_type": sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1]),
        "votes_by_day": {str(day): count for day, count in days},
        "annotators": _annotators(tally, consensus),
    }


def _annotators(tally: LoadedVotes, consensus: Consensus) -> list[dict[str, Any]]:
    ballots, fit, tree = tally.ballots, consensus.fit, tally.tree
    covers, conditions = label_covers(tree), label_conditions(tree)
    vote, said = class_labels(ballots.named, ballots.image, tree).nonzero()
    image, annotator = ballots.image[vote], ballots.annotator[vote]
    fitting = (consensus.tags > 0) @ (covers | covers.T)
    is_wrong = ~fitting[image, said] & ~conditions[said]

    def count(which: Flags) -> list[int]:
        voters = ballots.annotator[np.unique(vote[which])]
        return np.bincount(voters, minlength=ballots.annotators).tolist()

    slips = np.column_stack([annotator, consensus.label[image], said])[is_wrong]
    shape = (ballots.annotators, len(covers), len(covers))
    kinds, times = np.unique(np.ravel_multi_index(tuple(slips.T), shape), return_counts=True)
    order = np.argsort(-times, kind="stable")
    who, truth, answer = np.unravel_index(kinds[order], shape)
    ids = type_ids(tree)
    confusions: dict[int, list[list[int]]] = defaultdict(list)
    for person, *slip in np.column_stack([who, ids[truth], ids[answer], times[order]]).tolist():
        if len(confusions[person]) < CONFUSIONS:
            confusions[person].append(slip)

    is_ruled = consensus.is_ruled[image]
    is_free = ~ballots.is_ticked[vote]  # A grid takes no other answer.
    took = ballots.suggested[vote] == said
    columns = {
        "id": tally.annotator_ids.tolist(),
        "votes": np.bincount(ballots.annotator, minlength=ballots.annotators).tolist(),
        "checked": fit.checked.astype(int).tolist(),
        "reliability": fit.reliability.round(3).tolist(),
        "copy_rate": fit.copy_rate.round(3).tolist(),
        "suggested": count(is_free & (ballots.suggested[vote] != BLIND)),
        "took_suggestion": count(is_free & took),
        "took_wrong_suggestion": count(took & is_wrong),
        "on_ruled": count(is_ruled),
        "right_on_ruled": count(is_ruled & ~is_wrong),
        "confusions": [confusions[person] for person in range(ballots.annotators)],
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
