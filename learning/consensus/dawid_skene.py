"""Learns how each annotator errs and, with that, what the votes say of each image.

After Dawid and Skene (1979), annotator a answers l for outcome s with probability

    theta[a, s, l] = (n[a, s, l] + k base[a, s, l]) / (n[a, s] + k)
    base[a, s, l]  = r[a] naming[a, s, l] + (1 - r[a]) error[s, l]

Twenty votes cannot fill a 60 x 60 table, but they do say something of the one number r[a], and the
errors are pooled over everyone. Each image is judged with its own share taken out of the counts n,
or a disagreement would serve as evidence for itself. Only the pairs (a, l) that occur are stored.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from learning.consensus.vote_arrays import (
    BLIND,
    EXACT_USE,
    Flags,
    Floats,
    Indexes,
    VoteArrays,
    ancestor_uses,
    class_labels,
    label_covers,
    marks,
    reach,
)
from learning.tree import TypeTree

# Each prior is a value and the number of votes that it is worth.
CROWD_RELIABILITY, CROWD_VOTES = 0.8, 20.0
PERSON_VOTES = 8.0
SOURCE_RELIABILITY, SOURCE_VOTES = 0.9, 30.0
CONFUSION_VOTES = 4.0
ERROR_VOTES = 20.0
HARDNESS_VOTES = 15.0
TUNING_ROUNDS = 8
COPY_RATE, COPY_VOTES = 0.05, 2.0
GRID_ACCURACY = 0.8  # Assumed, since ticks cannot show how often a grid is wrong.
UNSEEN_VOTES = 8.0  # Spread over all types, however many.
SIBLING_ODDS = 3.0
BEST_RELIABILITY = 0.98

MOST_ROUNDS = 40
TOLERANCE = 2e-4
CHUNK_IMAGES = 2048  # Keeps the votes x outcomes temporaries in the processor's cache.


@dataclass(frozen=True)
class Fit:
    likelihood: Floats  # Images x outcomes: P(votes | outcome), each row scaled to a peak of 1.
    prior: Floats  # Outcomes.
    reliability: Floats  # Annotators: P(a vote of their own is right).
    copy_rate: Floats  # Annotators: P(a suggestion is taken without a look).
    checked: Floats  # Annotators: votes that could be compared with another, or with a ruling.
    vote_weight: Floats  # Votes: P(the vote is the voter's own, and informed).


@dataclass(frozen=True)
class _Mentions:
    """One row for each label of each vote, sorted by image."""

    vote: Indexes
    image: Indexes
    annotator: Indexes
    label: Indexes
    share: Floats  # 1 / labels in the vote.
    suggested: Indexes


def fit(ballots: VoteArrays, tree: TypeTree) -> Fit:
    """Rulings teach the annotators' reliability; the likelihood is of the votes alone."""
    model = _Model(ballots, tree)
    checked = np.flatnonzero(model.is_checked)
    chunks = list(model.chunks(checked))
    for step in range(MOST_ROUNDS if chunks else 0):
        model.maximise()
        if step < TUNING_ROUNDS:
            model.tune(*chunks[0])
        change = 0.0
        for images, rows, total in chunks:
            posterior = normalised(
                model.likelihood(rows, total) * model.prior * model.allowed(images)
            )
            change += float(np.abs(posterior - model.posterior[images]).sum())
            model.posterior[images] = posterior
        if change <= TOLERANCE * len(checked):
            break
    model.maximise()
    likelihood = np.ones_like(model.posterior)
    for images, rows, total in model.chunks(np.arange(ballots.images)):
        likelihood[images] = model.likelihood(rows, total)
    return Fit(
        likelihood=likelihood,
        prior=model.prior,
        reliability=model.reliability,
        copy_rate=model.copy_rate,
        checked=model.per_annotator(model.teaches),
        vote_weight=model.reliability[ballots.annotator]
        * (1 - np.bincount(model.rows.vote, model.copied, len(ballots.image))),
    )


def normalised(weights: Floats) -> Floats:
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-30)


class _Model:
    def __init__(self, ballots: VoteArrays, tree: TypeTree) -> None:
        self.ballots, self.tree = ballots, tree
        self.covers = label_covers(tree)
        self.size = size = len(self.covers)
        self.rows = rows = _mentions(ballots, tree)
        ruled = class_labels(ballots.ruled, np.arange(ballots.images), tree)
        self.ruled = (ruled @ sparse.csr_array(self.covers.astype(np.float32))).tocsr()
        self.is_ruled = np.diff(self.ruled.indptr) > 0
        self.is_checked = self.is_ruled | (
            np.bincount(rows.image, rows.share, ballots.images) > 1.5
        )
        # A vote for two ships is not half wrong, so it says nothing of its author.
        self.teaches = (self.is_checked[rows.image] & (rows.share == 1)).astype(np.float32)

        pairs, self.pair = np.unique(rows.annotator * size + rows.label, return_inverse=True)
        self.pair_annotator, self.pair_label = np.divmod(pairs, size)
        self.uses = np.zeros((ballots.annotators, size))
        self.uses[self.pair_annotator, self.pair_label] = np.bincount(self.pair)
        self.naming = self._naming()
        self.confusion_votes = CONFUSION_VOTES
        related = self.covers.T.astype(np.float32) @ self.covers > 0
        self.nearness = np.where(related, SIBLING_ODDS, 1) * ~self.covers.T

        self.copied = np.zeros(len(rows.vote), np.float32)
        self.copy_rate = np.where(ballots.is_source, 0, COPY_RATE)
        self.reliability = np.where(ballots.is_source, SOURCE_RELIABILITY, CROWD_RELIABILITY)
        # The start is a majority vote in which a parent's vote is spread over what it may mean.
        tally = sparse.csr_array(
            (rows.share, (rows.image, self.pair)), shape=(ballots.images, len(pairs))
        )
        self.posterior = normalised(tally @ normalised(self.naming))
        # Learning the prior too lets it trade places with a bias that the whole crowd shares.
        self.prior = normalised(self.posterior.sum(axis=0) + UNSEEN_VOTES / self.size).astype(
            np.float32
        )

    def chunks(self, images: Indexes) -> Iterator[tuple[Indexes, Indexes, sparse.csr_array]]:
        """Some images, their mentions, and the matrix that adds those up by image."""
        starts = np.searchsorted(self.rows.image, np.arange(self.ballots.images + 1))
        for first in range(0, len(images), CHUNK_IMAGES):
            part = images[first : first + CHUNK_IMAGES]
            counts = starts[part + 1] - starts[part]
            ends = np.append(0, np.cumsum(counts))
            local = np.arange(ends[-1])
            rows = local + np.repeat(starts[part] - ends[:-1], counts)
            shape = (len(part), len(rows))
            yield part, rows, sparse.csr_array((self.rows.share[rows], local, ends), shape=shape)

    def allowed(self, images: Indexes) -> Flags | bool:
        if not self.is_ruled[images].any():
            return True
        return (self.ruled[images].toarray() > 0) | ~self.is_ruled[images, None]

    def per_annotator(self, values: Floats) -> Floats:
        return np.bincount(self.rows.annotator, values, self.ballots.annotators).astype(float)

    def likelihood(self, rows: Indexes, total: sparse.csr_array) -> Floats:
        """The E step, for the images that these mentions belong to."""
        log = self.log_likelihood(rows, total)
        return np.exp(np.maximum(log - log.max(axis=1, keepdims=True), -60))

    def log_likelihood(self, rows: Indexes, total: sparse.csr_array) -> Floats:
        mentions, pair = self.rows, self.pair[rows]
        own = self.posterior[mentions.image[rows]] * self.weight[rows, None]
        theta = np.maximum(self.counts[pair] - own, 0)
        is_source = self.ballots.is_source[mentions.annotator[rows], None]
        worth = np.where(is_source, SOURCE_VOTES, self.confusion_votes).astype(np.float32)
        theta += worth * np.maximum(self.base[pair] - self.echo[pair] * own, 1e-9)
        theta /= self.totals[mentions.annotator[rows]] - own + worth
        took = np.flatnonzero(mentions.suggested[rows] == mentions.label[rows])
        rate = self.copy_rate[mentions.annotator[rows[took]], None]
        theta[took] = rate + (1 - rate) * theta[took]
        return total @ np.log(theta, out=theta)

    def maximise(self) -> None:
        """The M step."""
        rows, is_source = self.rows, self.ballots.is_source
        self._find_copiers()
        self.weight = self.teaches * (1 - self.copied)
        shape = (len(self.pair_label), self.ballots.images)
        tally = sparse.csr_array((self.weight, (self.pair, rows.image)), shape=shape)
        self.counts = tally @ self.posterior
        each_pair = np.arange(shape[0])
        totals = marks(self.pair_annotator, each_pair, (len(is_source), shape[0])) @ self.counts

        wrong = self.counts * ~self.covers[self.pair_label]
        seen = totals.sum(axis=1)
        right = seen - np.bincount(self.pair_annotator, wrong.sum(axis=1), len(seen))
        self.crowd = (right[~is_source].sum() + CROWD_RELIABILITY * CROWD_VOTES) / (
            seen[~is_source].sum() + CROWD_VOTES
        )
        worth = np.where(is_source, SOURCE_VOTES, PERSON_VOTES)
        expected = np.where(is_source, SOURCE_RELIABILITY, self.crowd)
        self.reliability = np.minimum((right + worth * expected) / (seen + worth), BEST_RELIABILITY)

        pooled = marks(self.pair_label, each_pair, (self.size, shape[0])) @ wrong
        # Until they are seen, mistakes are expected on labels in common use and on close relatives.
        popular = normalised(self.uses.sum(axis=0) + UNSEEN_VOTES / self.size)
        usual = normalised(self.nearness * (pooled.sum(axis=1) + ERROR_VOTES * popular))
        error = normalised(pooled.T + ERROR_VOTES * usual).T
        # Some types are harder than others, for everybody.
        slips = (1 - self.reliability) @ totals
        hardness = (wrong.sum(axis=0) + HARDNESS_VOTES) / (slips + HARDNESS_VOTES)
        reliability = self.reliability[self.pair_annotator, None]
        reliability = reliability / (reliability + (1 - reliability) * hardness)
        base = reliability * self.naming + (1 - reliability) * error[self.pair_label]
        # What one vote adds to its own base, by way of the pooled errors.
        echo = (
            (1 - reliability) * ~self.covers[self.pair_label] / (pooled.sum(axis=0) + ERROR_VOTES)
        )
        self.base, self.echo, self.totals = base.astype(np.float32), echo.astype(np.float32), totals

    def tune(self, images: Indexes, rows: Indexes, total: sparse.csr_array) -> None:
        """Step k towards the value that best predicts these images, each held out in turn."""

        def evidence(votes: float) -> float:
            self.confusion_votes = votes
            joint = np.exp(np.maximum(self.log_likelihood(rows, total), -600), dtype=float)
            fits = np.log((joint * self.prior * self.allowed(images)).sum(axis=1)).sum()
            return fits - np.log(votes / CONFUSION_VOTES) ** 2

        self.confusion_votes = max(self.confusion_votes * np.array([1, 2 / 3, 1.5]), key=evidence)

    def _find_copiers(self) -> None:
        """Who takes the suggestion more often than even a flawless annotator would?

        Agreement alone proves little when suggestions are good. What counts is agreeing where the
        image's other votes, or its ruling, say that the suggestion is wrong.
        """
        rows = self.rows
        shown = np.flatnonzero(rows.suggested != BLIND)
        if not len(shown):
            return
        image, annotator = rows.image[shown], rows.annotator[shown]
        took = rows.suggested[shown] == rows.label[shown]
        fits = self._fits_suggestion
        agrees = fits[rows.suggested[shown], rows.label[shown]]
        # The other votes on an image are weighed as plain witnesses for or against the suggestion.
        reliability = np.clip(self.reliability[rows.annotator], 0.3, BEST_RELIABILITY)
        trust = np.log(reliability / (1 - reliability) * 3) * (1 - self.copied) * rows.share
        shape = (self.ballots.images, self.size)
        said = sparse.csr_array((trust, (rows.image, rows.label)), shape=shape)
        backing = (said @ sparse.csr_array(fits.astype(np.float32)))[image, rows.suggested[shown]]
        against = said.sum(axis=1)[image] - backing
        evidence = backing - 0.6 * against - trust[shown] * np.where(agrees, 1, -0.6)
        ticked = self.ballots.is_ticked[rows.vote[shown]]
        agreement = (agrees[~ticked].sum() + 4) / ((~ticked).sum() + 5)
        accuracy = np.clip(agreement / CROWD_RELIABILITY, 0.1, 0.95)
        accuracy = np.where(ticked, GRID_ACCURACY, accuracy)
        is_right = 1 / (1 + (1 - accuracy) / accuracy * np.exp(-np.clip(evidence, -30, 30)))
        ruled = np.flatnonzero(self.is_ruled[image])
        if len(ruled):
            right = self.ruled @ sparse.csr_array(self.covers.T.astype(np.float32))
            is_right[ruled] = right[image[ruled], rows.suggested[shown[ruled]]] > 0
        honest = 0.05 + 0.9 * is_right
        offered = np.bincount(annotator, rows.share[shown], self.ballots.annotators)
        for _ in range(5):
            rate = self.copy_rate[annotator]
            copied = took * rows.share[shown] * rate / (rate + (1 - rate) * honest)
            taken = np.bincount(annotator, copied, self.ballots.annotators)
            # A grid keeps no "no". Counting the expected ones makes an unchecked tick neutral.
            unticked = ticked * (1 / (rate + (1 - rate) * (0.05 + 0.9 * GRID_ACCURACY)) - 1)
            chances = offered + np.bincount(annotator, unticked, self.ballots.annotators)
            self.copy_rate = (taken + COPY_RATE * COPY_VOTES) / (chances + COPY_VOTES)
        self.copied[shown] = copied

    @property
    def _fits_suggestion(self) -> Flags:
        return self.covers | self.covers.T

    def _naming(self) -> Floats:
        """Pairs x outcomes: P(this label | outcome) for an annotator who is right.

        They climb from the outcome towards the root and stop at a word that they use. So from
        someone who never says "frigate", "warship" covers frigates, while from someone who often
        says "tanker", "cargo ship" mostly means the rest. An import source is held to that.
        """
        tree, is_source = self.tree, self.ballots.is_source
        vague = ancestor_uses(self.uses, tree) + 0.3
        people = self.uses[~is_source]
        exact = self.uses + people.sum(axis=0) / max(len(people), 1) / 4
        passes = np.maximum(vague / (vague + 1 + EXACT_USE * exact), 0.03)
        passes[is_source] = np.where(self.uses[is_source] > 0, 1e-3, 1)
        passes[:, self.covers.sum(axis=0) == 1] = 0
        passes = passes[self.pair_annotator]
        stops = 1 - passes[np.arange(len(passes)), self.pair_label]
        return (reach(self.pair_label, passes, tree) * stops[:, None]).astype(np.float32)


def _mentions(ballots: VoteArrays, tree: TypeTree) -> _Mentions:
    labels = class_labels(ballots.named, ballots.image, tree)
    vote, label = labels.nonzero()
    order = np.argsort(ballots.image[vote], kind="stable")
    vote, label = vote[order], label[order]
    return _Mentions(
        vote=vote,
        image=ballots.image[vote],
        annotator=ballots.annotator[vote].astype(np.int64),
        label=label,
        share=(1 / np.diff(labels.indptr)[vote]).astype(np.float32),
        suggested=ballots.suggested[vote],
    )
