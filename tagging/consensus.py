"""From votes and rulings to each image's tags. People's word only: no prediction enters here."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kb.tree import TypeTree
from tagging import dawid_skene
from tagging.ballots import (
    Ballots,
    Flags,
    Floats,
    Indexes,
    class_labels,
    label_conditions,
    label_covers,
)
from tagging.dawid_skene import normalised

# Leaving out "shipwreck" is no denial of it, so silence counts for this much of a vote.
SILENCE = 0.35
# A child is ruled out of its parent's label where the votes fit it this much worse than the best.
RULED_OUT = 0.3
CHUNK_IMAGES = 16384


@dataclass(frozen=True)
class Consensus:
    """Rows are images. Labels and outcomes are as in `tagging.ballots`."""

    label: Indexes  # The likeliest of the labels that somebody named.
    confidence: Floats  # P(that label is right).
    tags: sparse.csr_array  # Images x labels: confidence in it, in second ships and in conditions.
    mixture: sparse.csr_array  # Images x labels: each named label's share; rows sum to 1.
    allowed: Flags  # Images x outcomes: the tags as a partial label, "the rest" resolved.
    likelihood: Floats  # Images x outcomes: P(votes and ruling | outcome), with a peak of 1.
    is_ruled: Flags
    is_split: Flags  # Some vote contradicts the tags.
    is_contested: Flags  # Half of the people's votes do, or more.
    fit: dawid_skene.Fit


def infer(ballots: Ballots, tree: TypeTree) -> Consensus:
    """Every image must have a vote or a ruling. A tie goes to the earlier type in the tree."""
    fit = dawid_skene.fit(ballots, tree)
    covers, conditions = label_covers(tree), label_conditions(tree)
    votes = len(ballots.image)
    weight = np.maximum(fit.vote_weight, 1e-3).astype(np.float32)
    by_image = sparse.csr_array(
        (weight, (ballots.image, np.arange(votes))), shape=(ballots.images, votes)
    )
    classes = class_labels(ballots.named, ballots.image, tree)
    # Where one vote names two ships, both get its whole weight.
    several = sparse.diags_array((np.diff(classes.indptr) > 1).astype(np.float32)) @ classes
    tallies = [by_image @ matrix for matrix in (ballots.named, classes, several)]
    ruled_classes = class_labels(ballots.ruled, np.arange(ballots.images), tree)
    turnout = by_image.sum(axis=1)
    is_ruled = np.diff(ballots.ruled.indptr) > 0

    parts = []
    for first in range(0, max(ballots.images, 1), CHUNK_IMAGES):
        rows = slice(first, first + CHUNK_IMAGES)
        named, voted, together = (tally[rows].toarray() for tally in tallies)
        likelihood, ruled, total = fit.likelihood[rows], is_ruled[rows], turnout[rows, None]
        ruling = ruled_classes[rows].toarray()
        candidates = np.where(ruled[:, None], ruling, voted) > 0
        posterior = normalised(likelihood * fit.prior)
        shares = np.where(ruled[:, None], ruling, _shares(posterior, candidates, tree))

        chosen = np.where(ruled[:, None], candidates, together > total / 2)
        chosen[np.arange(len(chosen)), shares.argmax(axis=1)] = True
        covered = chosen.astype(np.float32) @ covers > 0
        sure = np.where(ruled, 1, np.minimum((posterior * covered).sum(axis=1), 1))
        state = named / (named + SILENCE * (total - named) + 0.1) * conditions
        state = np.where(ruled[:, None], ballots.ruled[rows].toarray() * conditions, state)
        state[(state < 0.5) | chosen[:, -1:]] = 0
        tags = np.where(chosen, sure[:, None], state)

        # More people may be sure that it is a wreck than of what it was.
        backing = named @ covers.T.astype(np.float32)
        label = shares.argmax(axis=1)
        rival = (state * named).argmax(axis=1)
        each = np.arange(len(label))
        beaten = ~ruled & (state[each, rival] > 0) & (named[each, rival] > backing[each, label])
        label = np.where(beaten & (named[each, rival] > voted.sum(axis=1) * 1.5), rival, label)

        likelihood[ruled] = _ruling_likelihood(likelihood[ruled], covered[ruled])
        peak = (likelihood * covered).max(axis=1, keepdims=True)
        allowed = covered & ((likelihood >= RULED_OUT * peak) | chosen)
        compatible = chosen.astype(np.float32) @ (covers | covers.T) > 0
        mixture = normalised(normalised(shares) * (normalised(shares) >= 0.02) + state * ~chosen)
        parts.append(
            (
                label,
                tags[each, label],
                sparse.csr_array(tags.astype(np.float32)),
                sparse.csr_array(mixture.astype(np.float32)),
                allowed,
                compatible,
            )
        )
    labels, confidences, tag_parts, mixtures, allowances, compatibles = zip(*parts, strict=True)
    is_split, is_contested = _dissent(ballots, classes, np.concatenate(compatibles))
    return Consensus(
        label=np.concatenate(labels),
        confidence=np.concatenate(confidences),
        tags=sparse.vstack(tag_parts, format="csr"),
        mixture=sparse.vstack(mixtures, format="csr"),
        allowed=np.concatenate(allowances),
        likelihood=fit.likelihood,
        is_ruled=is_ruled,
        is_split=is_split,
        is_contested=is_contested,
        fit=fit,
    )


def _dissent(ballots: Ballots, classes: sparse.csr_array, compatible: Flags) -> tuple[Flags, Flags]:
    """For each image: whether any vote contradicts its tags, and whether half of its people do."""
    vote, label = classes.nonzero()
    fits = compatible[ballots.image[vote], label]
    is_person = ~ballots.is_source[ballots.annotator[vote]]

    def count(which: Flags) -> Indexes:
        return np.bincount(ballots.image[np.unique(vote[which])], minlength=ballots.images)

    people = count(is_person)
    return count(~fits) > 0, (people > 0) & (2 * count(is_person & fits) <= people)


def _shares(posterior: Floats, candidates: Flags, tree: TypeTree) -> Floats:
    """Give each outcome's probability to the nearest label above it that somebody named."""
    shares = np.array(posterior.T, order="C")
    for _, node in reversed(list(tree.outline())):
        if node.parent:
            position = tree.position[node.slug]
            shares[tree.position[node.parent]] += shares[position] * ~candidates[:, position]
    return (shares.T + 1e-30) * candidates


def _ruling_likelihood(likelihood: Floats, covered: Flags) -> Floats:
    """Nothing outside a ruling is possible. Inside it, the votes still tell the children apart."""
    inside = np.maximum(likelihood, 1e-20) * covered
    return inside / inside.max(axis=1, keepdims=True, initial=1e-20)
