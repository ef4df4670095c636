"""Fuzzy inference: from a photo's probabilities to its kind, class memberships and advice."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from learning.classifier.decision import shows_no_vessel
from learning.recognition import fuzzy
from learning.recognition.ontology import OTHER, PROPERTIES, VESSEL, AdviceRule, Ontology
from learning.tree import TypeTree

UNSURE = AdviceRule("unsure", "no other rule fires", 0, "Slow down and take another look.")


@dataclass(frozen=True)
class Recognition:
    kind: str
    confidence: float
    memberships: dict[str, float]
    advice: str
    rule: str
    condition: str
    kinds: dict[str, float]  # The probability of each.


class Reasoner:
    """Works out every degree once for each *concept*: the types, then the kinds.

    A photo's degree is the mean over the concepts, weighted by their probabilities.
    """

    def __init__(self, ontology: Ontology, tree: TypeTree) -> None:
        self.ontology = ontology
        self.kinds = ontology.kind_names
        self._types = len(tree)
        kind_of = [*(kind_of_type(ontology, tree, slug) for slug in tree.slugs), *self.kinds]
        self._is_kind = np.array(self.kinds)[:, None] == np.array(kind_of)

        # A type that has been deleted holds for nothing.
        values: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(kind_of)))
        covers = np.pad(tree.covers, ((0, 0), (0, len(self.kinds))))
        for name, slug in ontology.type_names(tree.slugs).items():
            values[name] = covers[tree.position[slug]].astype(float)
        values.update(zip(self.kinds, self._is_kind.astype(float), strict=True))
        stated = [properties_of(ontology, tree, slug) for slug in tree.slugs]
        stated += [vars(kind) for kind in ontology.kinds]
        values.update({name: np.array([each[name] for each in stated]) for name in PROPERTIES})
        for each in ontology.classes:
            values[each.name] = fuzzy.evaluate(fuzzy.parse(each.definition), values)
        self._degrees = {each.name: values[each.name] for each in ontology.classes}
        self._truths = [fuzzy.evaluate(fuzzy.parse(rule.when), values) for rule in ontology.rules]

    def recognize(self, outcomes: np.ndarray, if_no_vessel: Mapping[str, float]) -> Recognition:
        """`outcomes` are the classifier's probabilities, and `if_no_vessel` the recognizer's."""
        probabilities = np.append(outcomes[:-1], np.zeros(len(self.kinds)))
        for name, probability in if_no_vessel.items():
            kind = self.kinds.index(name if name in self.kinds else OTHER)
            probabilities[self._types + kind] += outcomes[-1] * probability
        side = (np.arange(len(probabilities)) >= self._types) == shows_no_vessel(outcomes)
        best = int(np.argmax(self._is_kind @ (probabilities * side)))
        totals = (self._is_kind @ probabilities).clip(0, 1).round(4).tolist()
        tried = zip(self.ontology.rules, self._truths, strict=True)
        rule = next(
            (rule for rule, truth in tried if truth @ probabilities >= rule.threshold), UNSURE
        )
        return Recognition(
            kind=self.kinds[best],
            confidence=totals[best],
            memberships={
                n: min(round(float(d @ probabilities), 4), 1) for n, d in self._degrees.items()
            },
            advice=rule.advice,
            rule=rule.name,
            condition=rule.when,
            kinds=dict(zip(self.kinds, totals, strict=True)),
        )

    def of_concept(self, position: int) -> Recognition:
        """The answer for a photo that surely shows this type, or after the types, this kind."""
        outcomes = np.eye(self._types + 1)[min(position, self._types)]
        return self.recognize(outcomes, {self.kinds[max(position - self._types, 0)]: 1})


def kind_of_type(ontology: Ontology, tree: TypeTree, slug: str) -> str:
    """A vessel, unless an admin has put a type such as Buoy at the top of the tagset."""
    return ontology.kind_named(tree[tree.path(slug)[0]].label) or VESSEL


def properties_of(ontology: Ontology, tree: TypeTree, slug: str) -> dict[str, float]:
    kind = ontology.kind[kind_of_type(ontology, tree, slug)]
    properties = {name: getattr(kind, name) for name in PROPERTIES}
    for step in tree.path(slug):
        properties |= ontology.types.get(step, {})
    return properties
