"""Which kind of thing a photo without a vessel shows. Part of a model.

First an SVM tells an object from empty water; then the object's kind is chosen. Both start from
the ontology's descriptions, and a second SVM corrects them near the images that have votes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from learning.classifier.zero_shot import EmbedTexts
from learning.recognition.ontology import VESSEL, WATER, Ontology
from learning.recognition.svm import Svm, signs_of

SHARPNESS = 60.0  # Logits for a cosine of one.
TEXT_COST = 0.3
TEXT_LOGITS = 8.0  # For a margin of one in the SVM that is trained on the descriptions,
LOGITS_A_MARGIN = 6.0  # and in the one that is trained on votes.
WIDEST_MARGIN = 1.25  # From descriptions alone, so that a few votes can overturn them.
VOTE_DECAY = 4.0
MOST_VOTED = 1500


@dataclass(frozen=True, eq=False)
class Recognizer:
    kinds: Sequence[str]  # Water, then the kinds of object other than vessel.
    prompts: np.ndarray  # The kinds' descriptions, embedded.
    prompt_kinds: np.ndarray  # Ascending: each one's position in `kinds`.
    text_svm: Svm
    vote_svm: Svm

    @classmethod
    def fit(
        cls, ontology: Ontology, embed_texts: EmbedTexts, embeddings: np.ndarray, voted: list[str]
    ) -> "Recognizer":
        """`voted` is the kind that people gave each embedding."""
        kinds = [WATER, *(name for name in ontology.kind if name not in (WATER, VESSEL))]
        texts = [[f"a photo of {each}." for each in ontology.kind[name].looks] for name in kinds]
        prompts = embed_texts([text for each in texts for text in each])
        prompt_kinds = np.repeat(np.arange(len(kinds)), [*map(len, texts)])
        text_svm = Svm.fit(prompts, signs_of(prompt_kinds, len(kinds)), None, TEXT_COST)
        unvoted = Svm(prompts[:0], np.zeros((0, len(kinds)), np.float32), VOTE_DECAY)
        zero_shot = cls(kinds, prompts, prompt_kinds, text_svm, unvoted)

        rows = np.random.default_rng(0).permutation(len(voted))[:MOST_VOTED]
        labels = np.array([kinds.index(voted[row]) for row in rows], int)
        signs = signs_of(labels, len(kinds))
        signs[labels == 0, 1:] = 0  # Water says nothing of what an object would be.
        start = zero_shot.margins(embeddings[rows])
        vote_svm = Svm.fit(embeddings[rows], signs, VOTE_DECAY, start=start)
        return replace(zero_shot, vote_svm=vote_svm)

    def kind_probabilities(self, embedding: np.ndarray) -> dict[str, float]:
        """Each kind's probability, given that the photo shows no vessel."""
        logits = LOGITS_A_MARGIN * self.margins(embedding[None])[0]
        water = expit(logits[0])
        probabilities = np.append(water, (1 - water) * softmax(logits[1:] / 2))
        return dict(zip(self.kinds, probabilities.tolist(), strict=True))

    def margins(self, embeddings: np.ndarray) -> np.ndarray:
        """Water against the likeliest object, then each kind of object against its best rival."""
        starts = np.searchsorted(self.prompt_kinds, range(len(self.kinds)))
        logits = np.logaddexp.reduceat(SHARPNESS * embeddings @ self.prompts.T, starts, axis=1)
        logits += TEXT_LOGITS * self.text_svm.margins(embeddings)
        rivals = np.sort(np.hstack([logits[:, 1:], logits.min(axis=1, keepdims=True)]), axis=1)
        leads = logits - rivals[:, -1:]
        leads[:, 1:] += (leads[:, 1:] == 0) * (rivals[:, -1:] - rivals[:, -2:-1])
        text_margins = (leads / LOGITS_A_MARGIN).clip(-WIDEST_MARGIN, WIDEST_MARGIN)
        return text_margins + self.vote_svm.margins(embeddings)

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {"looks": self.prompts, "look_kinds": self.prompt_kinds}
        for name, svm in (("described", self.text_svm), ("voted", self.vote_svm)):
            arrays |= {f"{name}_support": svm.support, f"{name}_weights": svm.weights}
        return arrays, {"kinds": list(self.kinds), "decay": self.vote_svm.decay}

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], manifest: dict[str, Any]
    ) -> "Recognizer":
        svms = (
            Svm(arrays[f"{name}_support"], arrays[f"{name}_weights"], decay)
            for name, decay in (("described", None), ("voted", manifest["decay"]))
        )
        return cls(manifest["kinds"], arrays["looks"], arrays["look_kinds"], *svms)
