"""The photo classifier: it starts from the types' texts and moves with the votes.

Votes say which *groups* of outcomes they can tell apart. If people only ever say "warship", all
warships are one group. So the classifier factors as

    P(outcome) = P(voted or not) P(group | voted) P(outcome | group)

and votes correct only what they bear on. The last factor stays the prior's, so that "warship"
never teaches frigate over destroyer. A type without votes loses only near voted images that the
prior mistook for it, so it stays predictable beside types that have thousands.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from learning.arrays import chunks, shares
from learning.classifier.gaussian_process import Kernel, fit_weights
from learning.classifier.zero_shot import ZeroShotPrior

BETWEEN_GROUPS = Kernel(variance=200, decay=13)
AGAINST_UNVOTED = Kernel(variance=30, decay=9)
MANY_VOTES = 60
MOST_LANDMARKS = 1536
MOST_EXAMPLES = 12_000
FOLDS = 5
ROWS_AT_ONCE = 4096
UNVOTED = -1


@dataclass(frozen=True, eq=False)
class Classifier:
    prior: ZeroShotPrior
    groups: np.ndarray  # Each outcome's group, or UNVOTED.
    landmarks: np.ndarray
    group_weights: np.ndarray  # Landmarks x groups.
    unvoted_weights: np.ndarray  # Landmarks x outcomes without votes.
    temperature: float = 1.0

    def predict(self, embeddings: np.ndarray) -> np.ndarray:
        """Probabilities, images x outcomes."""
        return softmax(self.logits(embeddings) / self.temperature, axis=1)

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        parts = chunks(len(embeddings), ROWS_AT_ONCE)
        return np.vstack([self._logits(embeddings[part]) for part in parts])

    def _logits(self, embeddings: np.ndarray) -> np.ndarray:
        logits = self.prior.log_probabilities(embeddings)
        if len(self.landmarks):
            cosines = embeddings @ self.landmarks.T
            voted = self.groups != UNVOTED
            before = _by_group(logits, self.groups)
            after = log_softmax(before + BETWEEN_GROUPS(cosines) @ self.group_weights, axis=1)
            logits[:, voted] += (after - log_softmax(before, axis=1))[:, self.groups[voted]]
            logits[:, ~voted] += AGAINST_UNVOTED(cosines) @ self.unvoted_weights
        return logits


def fit(
    prior: ZeroShotPrior,
    embeddings: np.ndarray,
    allowed: np.ndarray,
    trust: np.ndarray | None = None,
) -> Classifier:
    """`allowed` is images x outcomes: what each image may be. `trust` is P(that is right)."""
    groups = _groups(allowed)
    voted = groups != UNVOTED
    rows = _interleaved_by_label(allowed)[:MOST_EXAMPLES]
    embeddings, landmarks = embeddings[rows], embeddings[rows[:MOST_LANDMARKS]]
    if not len(rows):
        nothing = np.zeros((0, 0), np.float32)
        return Classifier(prior, groups, landmarks, nothing, nothing)
    trust = np.ones(len(rows), np.float32) if trust is None else trust[rows].astype(np.float32)
    cosines = embeddings @ landmarks.T
    logits = prior.log_probabilities(embeddings)
    by_group = _by_group(logits, groups)

    in_group = allowed[rows] @ (groups[:, None] == np.arange(groups.max() + 1))
    adjusted = by_group + _logit_adjustment(shares(in_group.astype(np.float32)).sum(axis=0))
    group_weights = fit_weights(BETWEEN_GROUPS, cosines, adjusted, in_group, trust)

    rivals = np.hstack([logsumexp(by_group, axis=1, keepdims=True), logits[:, ~voted]])
    is_voted = np.broadcast_to(np.arange(rivals.shape[1]) == 0, rivals.shape)
    unvoted_weights = fit_weights(AGAINST_UNVOTED, cosines, rivals, is_voted, trust, fixed=1)
    return Classifier(prior, groups, landmarks, group_weights, unvoted_weights)


def out_of_fold_logits(
    prior: ZeroShotPrior,
    embeddings: np.ndarray,
    allowed: np.ndarray,
    trust: np.ndarray | None = None,
    folds: np.ndarray | None = None,
) -> np.ndarray:
    """Each image's logits from a classifier that has not seen it. `folds` numbers its fold."""
    folds = np.arange(len(allowed)) % FOLDS if folds is None else folds
    logits = np.zeros(allowed.shape, np.float32)
    for fold in np.unique(folds):
        held = folds == fold
        classifier = fit(prior, embeddings, allowed & ~held[:, None], trust)
        logits[held] = classifier.logits(embeddings[held])
    return logits


def _distinct_rows(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows of a boolean matrix, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(flags, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return flags[first], which


def _groups(allowed: np.ndarray) -> np.ndarray:
    """Outcomes are in one group if no label allows one without the other."""
    groups = np.full(allowed.shape[1], UNVOTED)
    if (voted := allowed.any(axis=0)).any():
        groups[voted] = _distinct_rows(_distinct_rows(allowed)[0].T[voted])[1]
    return groups


def _logit_adjustment(counts: np.ndarray) -> np.ndarray:
    """Logits that are added in training only, so that the weights need not learn them.

    That a type has few votes says what people got round to, not that it is rare. Between types
    with many, the counts do say what this catalogue holds, and are left to be learnt.
    """
    return np.log((counts + 1e-3) / counts.max()) / (1 + (counts / MANY_VOTES) ** 2)


def _by_group(logits: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Images x groups: the log of each group's summed probability."""
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], np.arange(groups.max() + 1))
    return np.logaddexp.reduceat(logits[:, order], starts, axis=1)


def _interleaved_by_label(allowed: np.ndarray) -> np.ndarray:
    """The labelled rows, shuffled and taking turns by label, so that a cut spares rare labels."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(allowed.any(axis=1)))
    labels = _distinct_rows(allowed[rows])[1]
    order = np.argsort(labels, kind="stable")
    turns = np.arange(len(rows)) - np.searchsorted(labels[order], labels[order])
    return rows[order][np.argsort(turns, kind="stable")]
