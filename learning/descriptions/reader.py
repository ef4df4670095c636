"""The class of a description.

Where it names types, they share the probability, and the other evidence chooses below them. That
evidence is a weighted sum of the LSA space, the types' telling words and the encoder's text tower.
"""

import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from learning.classifier.zero_shot import ZeroShotPrior
from learning.descriptions import negation
from learning.descriptions.cues import Cues
from learning.descriptions.mentions import Mention, TypeFinder
from learning.probabilities import shares, softmax
from learning.tree import TypeTree
from lsa_engine import Space
from lsa_engine.space import unit

LSA_WEIGHT, CUE_WEIGHT, TOWER_WEIGHT, HULL_NUMBER_LOGIT = 1.5, 20.0, 16.0, 4.0
TOWER_ALONE_WEIGHT = 100.0  # Where words say nothing, as in other languages, or may mislead.
NAMED_ITSELF_LOGIT = 3.5  # "Cargo ship" means just that, unless other words say which kind.
ONLY_DENIALS_LOG_ODDS = -3.0  # "Not a tanker" leaves too much open for any class to be given.
# A long text mostly names other ships than its subject, except in its first words or after "is a".
SHORT_TEXT_WORDS, FIRST_WORDS, LAST_DEFINING_WORD = 30, 5, 50
NAMED, NAMED_UNSURELY, NAMED_IN_PASSING = 0.98, 0.9, 0.03


@dataclass(frozen=True)
class Reading:
    probabilities: np.ndarray  # Over outcomes.
    mentions: list[Mention]
    naming: float  # How far the names decided it, from 0 to 1.
    affirmed: str  # The text without what it denies.


@dataclass(frozen=True, eq=False)
class Reader:
    tree: TypeTree
    space: Space
    prior: ZeroShotPrior

    def read(self, text: str, embedding: np.ndarray) -> Reading:
        """`embedding` is that of `denials.for_encoder(text)`."""
        if not len(self.tree):
            return Reading(np.ones(1, np.float32), [], 0, text)
        text = unicodedata.normalize("NFKC", text)
        mentions = self._finder.find(text)
        is_short = len(text.split()) <= SHORT_TEXT_WORDS
        lacked = self._lacked(text) if is_short else []
        text, lacking = negation.split(text)
        lsa, cues = self._tag_directions @ self.space.fold_in(text), self._cues.scores(text)
        tower = self.prior.type_vectors @ embedding
        numbered = self._cues.hull_number(text)
        is_unread = not (mentions or cues.any() or numbered is not None)
        logits = LSA_WEIGHT * lsa + CUE_WEIGHT * cues
        logits += (TOWER_ALONE_WEIGHT if is_unread else TOWER_WEIGHT) * tower
        if is_short:  # A long text's denials are mostly about what happened to the ship.
            logits -= CUE_WEIGHT * self._cues.scores(lacking, besides=text)
        if numbered is not None:
            logits[numbered] += HULL_NUMBER_LOGIT
        for denied in (mention for mention in (*mentions, *lacked) if mention.is_denied):
            logits[self.tree.covers[denied.position]] -= 30

        named = [mention for mention in mentions if not mention.is_denied]
        if is_short:  # A long text tells of conversions, and its subject is what it names first.
            named = _without_corrected(named)
        naming = max((_trust(mention, is_short) for mention in named), default=0.0)
        chances = (1 - naming) * softmax(logits)
        for mention, share in zip(named, self._shares(named), strict=True):
            below = np.where(self.tree.covers[mention.position], logits, -np.inf)
            below[mention.position] += NAMED_ITSELF_LOGIT
            chances += naming * share * softmax(below)

        # The odds that the text is about a vessel at all.
        others = self.prior.no_vessel_vectors @ embedding
        leaning = tower.max() - others.max() + tower.mean() - others.mean()
        log_odds = (
            50 * leaning
            + 25 * (cues.max() - 0.13)
            + 5 * (lsa.max() - 0.4)
            + 3 * min(self._cues.nautical_words(text), 3)
            + 14 * naming
            + 5 * (numbered is not None)
        )
        if lacking and not text:
            log_odds = ONLY_DENIALS_LOG_ODDS
        elif is_unread:
            log_odds = max(log_odds, TOWER_ALONE_WEIGHT * leaning)
        elif numbered is None and self._may_mean_something_else(text, mentions):
            log_odds = TOWER_ALONE_WEIGHT * leaning
        vessel, no_vessel = softmax(np.array([log_odds, 0]))
        probabilities = np.append(vessel * chances, no_vessel).astype(np.float32)
        return Reading(probabilities, [*mentions, *lacked], naming, text)

    def _lacked(self, text: str) -> list[Mention]:
        """The types that an absence rules out, as "with no containers" does container ships.

        Other words may speak for such a type all the same: "a flight deck with no aircraft".
        """
        absences = [text[d.start : d.end] for d in negation.denials(text) if d.is_absence]
        spoken_for = self._cues.told_by(negation.split(text)[0]) if absences else set()
        return [
            Mention(position, absence, 0, 0, is_denied=True)
            for absence in absences
            for position in sorted(self._cues.told_by(absence) - spoken_for)
        ]

    def _may_mean_something_else(self, text: str, mentions: list[Mention]) -> bool:
        if not mentions or not all(mention.is_doubtful for mention in mentions):
            return False
        return not self._cues.nautical_words(text, besides=" ".join(m.wording for m in mentions))

    def _shares(self, named: list[Mention]) -> np.ndarray:
        """The first name is most likely the subject's, and all the more after "is a"."""
        weights = [
            0.5 ** min((mention.start - named[0].start) / 12, 8)
            * (5 if mention.is_predicate else 1)
            * (0.05 if mention.is_modifier or mention.is_quoted else 1)
            * (0.2 if mention.is_mistyped else 1)
            * (0.1 if self.tree.conditions[mention.position] else 1)
            * (0.3 if self._is_refined(mention, named[order + 1 : order + 3]) else 1)
            for order, mention in enumerate(named)
        ]
        return shares(np.array(weights))

    def _is_refined(self, mention: Mention, following: list[Mention]) -> bool:
        """As in "a warship, probably a frigate"."""
        below = self.tree.covers[mention.position]
        near = (other for other in following if other.start - mention.end < 6)
        return any(below[other.position] and other.position != mention.position for other in near)

    @cached_property
    def _finder(self) -> TypeFinder:
        return TypeFinder(self.tree, self.space.columns)

    @cached_property
    def _cues(self) -> Cues:
        return Cues(self.tree)

    @cached_property
    def _tag_directions(self) -> np.ndarray:
        return unit(self.space.tag_vectors.copy())


def _without_corrected(named: list[Mention]) -> list[Mention]:
    """In "I thought it was a tanker but it's a ferry", only the ferry counts."""
    kept = [mention for mention, following in pairwise(named) if not following.is_correction]
    return kept + named[-1:]


def _trust(mention: Mention, is_short: bool) -> float:
    is_early = mention.start < (LAST_DEFINING_WORD if mention.is_defining else FIRST_WORDS)
    if mention.is_quoted or not (is_short or is_early):
        return NAMED_IN_PASSING
    return NAMED_UNSURELY if mention.is_mistyped else NAMED
