"""What a photo shows, judged by the types' texts and by no vote."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from learning.probabilities import log_softmax, log_sum_exp
from learning.tree import TypeNode, TypeTree
from lsa_engine.space import unit

EmbedTexts = Callable[[Sequence[str]], np.ndarray]

SHARPNESS = 150.0  # Logits for a cosine of one.
COMMON_LOGIT, UNCOMMON_LOGIT = 1.5, -0.75
COLLECTIVE_LOGIT = -2.5
NO_VESSEL_LOGIT = -1.25
MOST_NAMES = 8
MOST_COMPANIONS = 2048
COMPANION_WEIGHT, COMPANION_DECAY = 30.0, 70.0  # One at a cosine of 0.95 counts as the photo does.
MOST_COMPANY = 5.0  # What all of them together can weigh, beside the photo's 1.
SAME_PHOTO = 0.995


@dataclass(frozen=True, eq=False)
class ZeroShotPrior:
    type_vectors: np.ndarray
    type_logits: np.ndarray
    no_vessel_vectors: np.ndarray
    companions: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))

    @classmethod
    def of(cls, tree: TypeTree, embed_texts: EmbedTexts) -> "ZeroShotPrior":
        prompts = [_prompts(node) for node in tree]
        others = [f"a photo of {thing}." for thing in _wording()["no_vessel"]]
        vectors = embed_texts([text for texts in [*prompts, others] for text in texts])
        *by_type, no_vessel = np.split(vectors, np.cumsum([*map(len, prompts)], dtype=int))
        means = np.array([rows.mean(axis=0) for rows in by_type], np.float32)
        logits = np.array([_commonness(tree, node) for node in tree], np.float32)
        return cls(unit(means.reshape(len(tree), vectors.shape[1])), logits, no_vessel)

    def in_company_of(self, untagged: np.ndarray) -> "ZeroShotPrior":
        """Judge each photo together with the untagged photos that look very like it.

        They mostly show the same type, so their mean has less of one photo's light and angle in
        it. No label is guessed for them.
        """
        sample = np.random.default_rng(0).permutation(len(untagged))[:MOST_COMPANIONS]
        return replace(self, companions=untagged[sample])

    def log_probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        """Images x outcomes."""
        if len(self.companions):
            cosines = embeddings @ self.companions.T
            weights = COMPANION_WEIGHT * np.exp(COMPANION_DECAY * (cosines.clip(0.5) - 1))
            weights[cosines > SAME_PHOTO] = 0
            weights /= 1 + weights.sum(axis=1, keepdims=True) / MOST_COMPANY
            embeddings = unit(embeddings + weights @ self.companions)
        types = SHARPNESS * (embeddings @ self.type_vectors.T) + self.type_logits
        others = log_sum_exp(SHARPNESS * (embeddings @ self.no_vessel_vectors.T))
        return log_softmax(np.hstack([types, others + NO_VESSEL_LOGIT]))


@cache
def _wording() -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath("prompts.toml").read_text("utf-8"))


def _prompts(node: TypeNode) -> list[str]:
    """A default type's chosen captions, and whatever an admin has written or changed."""
    default = node.default or TypeNode("", "")
    chosen = _wording()["names"].get(default.slug) if node.label == default.label else None
    added = [synonym for synonym in node.synonyms if synonym not in default.synonyms]
    names = [*(chosen or [node.label]), *added][:MOST_NAMES]
    prompts = [template.format(name) for name in names for template in _wording()["templates"]]
    if node.definition and node.definition != default.definition:
        prompts.append(f"{node.label}: {node.definition}")
    return prompts


def _commonness(tree: TypeTree, node: TypeNode) -> float:
    key = node.default and node.default.slug
    if key in _wording()["collective"] and tree.children(node.slug):
        return COLLECTIVE_LOGIT
    if key in _wording()["common"]:
        return COMMON_LOGIT
    return UNCOMMON_LOGIT if key in _wording()["uncommon"] else 0.0
