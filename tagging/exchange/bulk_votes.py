"""Votes in bulk: those of an import source, and those that people cast elsewhere."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from core.database import sql
from core.database.batching import batches
from core.database.locks import write_lock
from core.progress import Progress
from kb.models import ShipType, Sighting
from tagging import casting
from tagging.annotators import NAME_CHARACTERS, annotator_ids
from tagging.casting import StoredVote, VoteKey
from tagging.models import SOURCE_PREFIX, Verdict, Via
from tagging.queue import entries
from tagging.review.merging import current_types


def cast_source_votes(source: str, tags: Mapping[int, Sequence[ShipType]]) -> int:
    """Add types to a named source's votes, by sighting id. Returns how many votes changed."""
    if not any(tags.values()):
        return 0
    name = (SOURCE_PREFIX + source)[:NAME_CHARACTERS]
    annotator = annotator_ids([name])[name]
    votes = {
        (sighting, annotator): StoredVote(Verdict.TAGS, frozenset(t.id for t in types), Via.SOURCE)
        for sighting, types in tags.items()
        if types
    }
    counts = store_imported(votes, set(chain.from_iterable(tags.values())), adds=True)
    return counts["added"] + counts["changed"]


def store_imported(
    votes: dict[VoteKey, StoredVote],
    types: Collection[ShipType] = (),
    adds: bool = False,
    progress: Progress | None = None,
) -> Counter[str]:
    """Counts the votes added, changed, unchanged, kept as cast here, and on deleted images.

    `types` are those that the votes name, so that one that is merged meanwhile can be followed.
    """
    counts: Counter[str] = Counter(added=0, changed=0, unchanged=0, kept=0, deleted=0)
    for keys in batches(sorted(votes)):
        with write_lock():
            before, changes = casting.stored_votes(keys), {}
            existing = sql.existing(Sighting, {sighting for sighting, _ in keys})
            moved = {
                t.id: heir.id
                for t, heir in zip(types, current_types(types), strict=True)
                if heir != t
            }
            for key in keys:
                vote, old = votes[key], before.get(key)
                if moved:
                    vote = replace(vote, types=frozenset(moved.get(id, id) for id in vote.types))
                if key[0] not in existing:
                    outcome = "deleted"
                elif old is None:
                    outcome = "added"
                else:
                    named = vote.types | old.types if adds else vote.types
                    vote = replace(vote, types=named, id=old.id)
                    if (old.verdict, old.types) == (vote.verdict, vote.types):
                        outcome = "unchanged"
                    else:
                        outcome = "changed" if old.via in (Via.TABLE, Via.SOURCE) else "kept"
                counts[outcome] += 1
                if outcome in ("added", "changed"):
                    changes[key] = vote
            if changes:
                casting.write(changes, ())
                entries.votes_changed()
        if progress:
            progress(counts.total(), len(votes), "Storing votes")
    return counts
