"""Which kind of thing a photo without a vessel shows. Part of a model.

First an SVM tells an object from empty water; then the object's kind is chosen. Both start from
the ontology's descriptions, and a second SVM corrects them near the images that have votes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from learning.classifier.zero_shot import EmbedTexts
from learning.probabilities import log_sum_exp, softmax
from learning.recognition.ontology import VESSEL, WATER, Ontology
from learning.recognition.svm import Svm, signs_of

SHARPNESS = 60.0  # Logits for a cosine of one.
TEXT_COST = 0.3
TEXT_LOGITS = 8.0  # For a margin of one in the machine that is trained on the descriptions,
LOGITS_A_MARGIN = 6.0  # and in the one that is trained on votes.
SUREST = 1.25  # Descriptions give no wider margin, so that a few votes can overturn them.
VOTE_DECAY = 4.0
MOST_VOTED = 1500


@dataclass(frozen=True, eq=False)
class Recognizer:
    kinds: Sequence[str]  # Water, then the kinds of object other than vessel.
    looks: np.ndarray  # The embedded descriptions,
    look_kinds: np.ndarray  # and whose each is.
    described: Svm
    voted: Svm

    @classmethod
    def fit(
        cls, ontology: Ontology, embed_texts: EmbedTexts, embeddings: np.ndarray, named: list[str]
    ) -> "Recognizer":
        """`named` is the kind that people gave each embedding."""
        kinds = [WATER, *(name for name in ontology.kind if name not in (WATER, VESSEL))]
        texts = [[f"a photo of {look}." for look in ontology.kind[name].looks] for name in kinds]
        looks = embed_texts([text for each in texts for text in each])
        look_kinds = np.repeat(np.arange(len(kinds)), [*map(len, texts)])
        described = Svm.fit(looks, signs_of(look_kinds, len(kinds)), None, TEXT_COST)
        unvoted = Svm(looks[:0], np.zeros((0, len(kinds)), np.float32), VOTE_DECAY)
        fresh = cls(kinds, looks, look_kinds, described, unvoted)

        rows = np.random.default_rng(0).permutation(len(named))[:MOST_VOTED]
        labels = np.array([kinds.index(named[row]) for row in rows], int)
        signs = signs_of(labels, len(kinds))
        signs[labels == 0, 1:] = 0  # Water says nothing of what an object would be.
        start = fresh.margins(embeddings[rows])
        return replace(fresh, voted=Svm.fit(embeddings[rows], signs, VOTE_DECAY, start=start))

    def predict(self, embeddings: np.ndarray) -> np.ndarray:
        """Images x kinds: probabilities, given that there is no vessel."""
        logits = LOGITS_A_MARGIN * self.margins(embeddings)
        water = (1 + np.tanh(logits[:, :1] / 2)) / 2
        return np.hstack([water, (1 - water) * softmax(logits[:, 1:] / 2)])

    def shares(self, embedding: np.ndarray) -> dict[str, float]:
        return dict(zip(self.kinds, self.predict(embedding[None])[0].tolist(), strict=True))

    def margins(self, embeddings: np.ndarray) -> np.ndarray:
        """Water against the likeliest object, then each kind of object against its best rival."""
        cosines = SHARPNESS * embeddings @ self.looks.T
        each = [log_sum_exp(cosines[:, self.look_kinds == n]) for n in range(len(self.kinds))]
        logits = np.hstack(each) + TEXT_LOGITS * self.described.margins(embeddings)
        rivals = np.sort(np.hstack([logits[:, 1:], logits.min(axis=1, keepdims=True)]), axis=1)
        leads = logits - rivals[:, -1:]
        leads[:, 1:] += (leads[:, 1:] == 0) * (rivals[:, -1:] - rivals[:, -2:-1])
        return (leads / LOGITS_A_MARGIN).clip(-SUREST, SUREST) + self.voted.margins(embeddings)

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {"looks": self.looks, "look_kinds": self.look_kinds}
        for name, svm in (("described", self.described), ("voted", self.voted)):
            arrays |= {f"{name}_support": svm.support, f"{name}_weights": svm.weights}
        return arrays, {"kinds": list(self.kinds), "decay": self.voted.decay}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], about: dict[str, Any]) -> "Recognizer":
        described, voted = (
            Svm(arrays[f"{name}_support"], arrays[f"{name}_weights"], decay)
            for name, decay in (("described", None), ("voted", about["decay"]))
        )
        return cls(about["kinds"], arrays["looks"], arrays["look_kinds"], described, voted)
