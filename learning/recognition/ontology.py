"""The ontology: kinds of object, their properties, fuzzy classes, and rules that give advice."""

import tomllib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Any

from learning.names import NameIndex
from learning.recognition import fuzzy
from learning.recognition.fuzzy import OntologyError

VESSEL, WATER, OTHER = "vessel", "water", "other"
PROPERTIES = ("length", "hardness")
TYPE = "type."  # `type.buoy` is the type, where `buoy` is a kind or a class.
MISSING = "missing."  # `missing.tanker` is a type that has been deleted. It holds for nothing.


@dataclass(frozen=True)
class ObjectKind:
    name: str
    length: float
    hardness: float
    synonyms: Sequence[str] = ()  # The terms by which a vote names it.
    looks: Sequence[str] = ()  # Each ends the sentence "a photo of ...".


@dataclass(frozen=True)
class FuzzyClass:
    name: str
    definition: str


@dataclass(frozen=True)
class AdviceRule:
    name: str
    when: str
    threshold: float
    advice: str


@dataclass(frozen=True, eq=False)
class Ontology:
    kinds: list[ObjectKind]
    classes: list[FuzzyClass]  # A definition may use the classes before it.
    rules: list[AdviceRule]  # The first that reaches its threshold fires.
    types: dict[str, dict[str, float]]  # Properties by slug, where they differ from the parent's.

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> "Ontology":
        return cls(
            [ObjectKind(**kind) for kind in document["kinds"]],
            [FuzzyClass(**each) for each in document["classes"]],
            [AdviceRule(**rule) for rule in document["rules"]],
            document["types"],
        )

    @cached_property
    def kind(self) -> dict[str, ObjectKind]:
        return {kind.name: kind for kind in self.kinds}

    def kind_named(self, term: str) -> str | None:
        """The kind that a vote's term or a type's label stands for."""
        return self._names.find(term)

    def kind_voted(self, terms: Sequence[str]) -> str | None:
        """The kind, other than vessel, that most of an image's terms name; None in a tie."""
        named = Counter(kind for kind in map(self.kind_named, terms) if kind not in (None, VESSEL))
        leaders = [kind for kind, count in named.items() if count == max(named.values())]
        return leaders[0] if len(leaders) == 1 else None

    @cached_property
    def _names(self) -> NameIndex[str]:
        synonyms = ((name, kind.name) for kind in self.kinds for name in kind.synonyms)
        return NameIndex(synonyms, ((name, name) for name in self.kind))

    @cached_property
    def own_names(self) -> set[str]:
        """The words that mean something other than a type in an expression."""
        return {*self.kind, *(each.name for each in self.classes), *PROPERTIES, *fuzzy.KEYWORDS}

    def type_names(self, slugs: Collection[str]) -> dict[str, str]:
        """The slug that each name for a type in an expression stands for."""
        bare = {slug.lower(): slug for slug in slugs if slug.lower() not in self.own_names}
        return bare | {TYPE + slug.lower(): slug for slug in slugs}

    def check(self, slugs: Collection[str]) -> None:
        """Raise OntologyError unless it can be reasoned with, given the slugs of the types."""
        named = [*self.kind_names, *(each.name for each in self.classes)]
        for names in (named, [rule.name for rule in self.rules]):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise OntologyError(f"The name '{twice[0]}' is taken.")
        if reserved := {*named} & {*PROPERTIES, *fuzzy.KEYWORDS}:
            raise OntologyError(
                f"'{min(reserved)}' has a meaning in definitions. Use another name."
            )
        if missing := {VESSEL, WATER, OTHER} - {*self.kind}:
            raise OntologyError(f"The kind '{min(missing)}' must stay.")
        if blank := [kind.name for kind in self.kinds if not kind.looks and kind.name != VESSEL]:
            raise OntologyError(f"Say what the kind '{blank[0]}' looks like.")
        if unknown := {*self.types} - {*slugs}:
            raise OntologyError(f"types: no type has the slug {min(unknown)}.")
        known = {*self.type_names(slugs), *self.kind}
        for each in self.classes:
            _check_names(f"The class '{each.name}'", each.definition, known)
            known.add(each.name)
        for rule in self.rules:
            _check_names(f"The rule '{rule.name}'", rule.when, known)

    @property
    def training_inputs(self) -> list[Any]:
        """The part that a model learns from. The rest takes effect without training."""
        return [(kind.name, [*kind.synonyms], [*kind.looks]) for kind in self.kinds]

    @property
    def kind_names(self) -> list[str]:
        return [kind.name for kind in self.kinds]


@cache
def default_ontology() -> Ontology:
    text = resources.files(__package__).joinpath("ontology.toml").read_text("utf-8")
    return Ontology.of(tomllib.loads(text))


def _check_names(owner: str, expression: str, known: Collection[str]) -> None:
    for term in (term for terms in fuzzy.parse(expression) for term in terms):
        if bool(term.ramp) != (term.name in PROPERTIES):
            raise OntologyError(
                f"{owner} uses '{term.name}' wrongly: {' and '.join(PROPERTIES)}, and nothing "
                "else, take a range, as in 'length from 10 to 80'."
            )
        if not term.ramp and term.name not in known and not term.name.startswith(MISSING):
            raise OntologyError(
                f"{owner} uses '{term.name}', which is no kind, type or earlier class."
            )
