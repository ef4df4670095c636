"""From probabilities over outcomes to a class, its alternatives, or "no vessel"."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from learning.arrays import shares
from learning.tree import TypeTree

NO_VESSEL_PROBABILITY = 0.5
CLEAR_LEAD = 1.2  # A child must be this much likelier than its next sibling,
LEAST_SHARE = 0.4  # hold this much of its parent,
LEAST_PROBABILITY = 0.15  # and be this likely in itself, or the answer is the parent.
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
    return probabilities[..., -1] > NO_VESSEL_PROBABILITY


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
        # A row of children for each type and a last for the top level, padded with "no vessel".
        width = max(map(len, self._children.values())) + 2
        self._child_table = np.full((len(tree) + 1, width), len(tree))
        for parent, children in self._children.items():
            self._child_table[-1 if parent is None else parent, : len(children)] = children
        self._covered = tree.covers.T.astype(np.float32)

    def decide(self, probabilities: np.ndarray, among: Sequence[str] = ()) -> Decision:
        if among:
            return self._among(probabilities, among)
        if (predicted := self.predicted(probabilities[None])[0]) is None:
            return Decision(None, [])
        own, mass = probabilities[:-1], self.tree.covers @ probabilities[:-1]
        classes = [self._class(p, mass[p]) for p in self._finest(None, own, mass)]
        likeliest = _likeliest(classes)
        if not any(predicted.slug in each.path for each in likeliest):
            # Spread thinly over its children, the answer must still be among the alternatives.
            below = [each for each in classes if predicted.slug in each.path]
            likeliest[ALTERNATIVES - 1 :] = _likeliest(below)[:1]
        return Decision(predicted, likeliest)

    def predicted(self, probabilities: np.ndarray) -> list[ShipClass | None]:
        """The class for each row of probabilities, without its alternatives."""
        outcomes, confidences = self.outcomes(probabilities)
        return [
            self._class(outcome, probability) if outcome < len(self.tree) else None
            for outcome, probability in zip(outcomes.tolist(), confidences.tolist(), strict=True)
        ]

    def outcomes(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's class, as a position in the tree or one past the last, and its confidence.

        It starts at the likeliest top-level type, and goes down for as long as a child is clear.
        """
        rows, none = np.arange(len(probabilities)), len(self.tree)
        mass = np.zeros_like(probabilities)
        mass[:, :-1] = probabilities[:, :-1] @ self._covered
        tops = self._child_table[none]
        answers = np.where(shows_no_vessel(probabilities), none, tops[mass[:, tops].argmax(axis=1)])
        going = rows[answers != none]
        while len(going):
            parents = answers[going]
            children = self._child_table[parents]
            child_mass = mass[going[:, None], children]
            next_best, best = np.sort(child_mass, axis=1)[:, -2:].T
            is_clear = (
                (best > probabilities[going, parents])
                & (best > CLEAR_LEAD * next_best)
                & (best > LEAST_SHARE * mass[going, parents])
                & (best > LEAST_PROBABILITY)
            )
            going = going[is_clear]
            answers[going] = children[is_clear, child_mass[is_clear].argmax(axis=1)]
        return answers, mass[rows, answers]

    def _among(self, probabilities: np.ndarray, slugs: Sequence[str]) -> Decision:
        mass = shares(probabilities.astype(float) @ nearest_listed(self.tree, slugs) + 1e-300)
        pairs = zip(slugs, mass, strict=True)
        classes = _likeliest([self._class(self.tree.position[s], share) for s, share in pairs])
        return Decision(classes[0], classes)

    def _finest(self, parent: int | None, own: np.ndarray, mass: np.ndarray) -> list[int]:
        """A cut through the tree: a parent stands whole if "other" is its likeliest child."""
        children = self._children.get(parent, [])
        if parent is not None and not (mass[children] > own[parent]).any():
            return [parent]
        return [below for child in children for below in self._finest(child, own, mass)]

    def _class(self, position: int, probability: float) -> ShipClass:
        node = self.tree.nodes[position]
        return ShipClass(
            node.slug, node.label, min(float(probability), 1.0), self.tree.path(node.slug)
        )


def _likeliest(classes: list[ShipClass]) -> list[ShipClass]:
    best, *others = sorted(classes, key=lambda each: -each.confidence)[:ALTERNATIVES]
    return [best, *(each for each in others if each.confidence >= LEAST_LISTED)]
