"""From probabilities over outcomes to a class, its alternatives, or "no vessel"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kb.tree import TypeTree
from retrieval_api.learning.probabilities import shares

NO_VESSEL_CHANCE = 0.5
CLEAR_LEAD = 1.2  # A child must be this much likelier than its next sibling,
LEAST_SHARE = 0.4  # hold this much of its parent,
LEAST_CHANCE = 0.15  # and be this likely in itself, or the answer is the parent.
ALTERNATIVES = 5
LEAST_LISTED = 0.001


@dataclass(frozen=True)
class ShipClass:
    slug: str
    label: str
    confidence: float
    path: list[str]


@dataclass(frozen=True)
class Decision:
    predicted: ShipClass | None
    classes: list[ShipClass]  # They exclude one another.


def shows_no_vessel(probabilities: np.ndarray) -> np.ndarray:
    """The one rule by which a picture or a text is refused. Takes one row or many."""
    return probabilities[..., -1] > NO_VESSEL_CHANCE


def nearest_listed(tree: TypeTree, slugs: Sequence[str]) -> np.ndarray:
    """Outcomes x slugs: true at each outcome's nearest listed ancestor or itself."""
    column = {slug: number for number, slug in enumerate(slugs)}
    listed = np.zeros((len(tree) + 1, len(slugs)), bool)
    for position, slug in enumerate(tree.slugs):
        if above := [column[step] for step in tree.path(slug) if step in column]:
            listed[position, above[-1]] = True
    return listed


class Decider:
    def __init__(self, tree: TypeTree) -> None:
        self.tree = tree
        self._children: dict[int | None, list[int]] = {None: []}
        for position, node in enumerate(tree):
            parent = tree.position[node.parent] if node.parent else None
            self._children.setdefault(parent, []).append(position)

    def decide(self, probabilities: np.ndarray, among: Sequence[str] = ()) -> Decision:
        if among:
            return self._among(probabilities, among)
        if (predicted := self.predicted(probabilities)) is None:
            return Decision(None, [])
        own, mass = probabilities[:-1], self.tree.covers @ probabilities[:-1]
        classes = [self._class(p, mass[p]) for p in self._finest(None, own, mass)]
        likeliest = _likeliest(classes)
        if not any(predicted.slug in each.path for each in likeliest):
            # Spread thinly over its children, the answer must still be among the alternatives.
            below = [each for each in classes if predicted.slug in each.path]
            likeliest[ALTERNATIVES - 1 :] = _likeliest(below)[:1]
        return Decision(predicted, likeliest)

    def predicted(self, probabilities: np.ndarray) -> ShipClass | None:
        if shows_no_vessel(probabilities) or not len(self.tree):
            return None
        own, mass = probabilities[:-1], self.tree.covers @ probabilities[:-1]
        answer = max(self._children[None], key=lambda position: mass[position])
        while (child := self._clear_child(answer, own, mass)) is not None:
            answer = child
        return self._class(answer, mass[answer])

    def _among(self, probabilities: np.ndarray, slugs: Sequence[str]) -> Decision:
        mass = shares(probabilities.astype(float) @ nearest_listed(self.tree, slugs) + 1e-300)
        pairs = zip(slugs, mass, strict=True)
        classes = _likeliest([self._class(self.tree.position[s], chance) for s, chance in pairs])
        return Decision(classes[0], classes)

    def _clear_child(self, parent: int, own: np.ndarray, mass: np.ndarray) -> int | None:
        ranked = sorted(self._children.get(parent, ()), key=lambda child: -mass[child])
        if not ranked:
            return None
        best, next_best = mass[ranked[0]], mass[ranked[1:2]].sum()
        needed = max(own[parent], CLEAR_LEAD * next_best, LEAST_SHARE * mass[parent], LEAST_CHANCE)
        return ranked[0] if best > needed else None

    def _finest(self, parent: int | None, own: np.ndarray, mass: np.ndarray) -> list[int]:
        """A cut through the tree: a parent stands whole if "other" is its likeliest child."""
        children = self._children.get(parent, [])
        if parent is not None and not (mass[children] > own[parent]).any():
            return [parent]
        return [below for child in children for below in self._finest(child, own, mass)]

    def _class(self, position: int, chance: float) -> ShipClass:
        node = self.tree.nodes[position]
        return ShipClass(node.slug, node.label, min(float(chance), 1.0), self.tree.path(node.slug))


def _likeliest(classes: list[ShipClass]) -> list[ShipClass]:
    best, *others = sorted(classes, key=lambda each: -each.confidence)[:ALTERNATIVES]
    return [best, *(each for each in others if each.confidence >= LEAST_LISTED)]
