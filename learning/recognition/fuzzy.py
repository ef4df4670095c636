"""The ontology's fuzzy expressions, such as `very hard and length from 10 to 80 or not soft`.

`and` is the minimum, `or` the maximum, `not` one minus, and `very` the square. `and` binds first.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

HEDGES = ("not", "very")
KEYWORDS = (*HEDGES, "and", "or", "from", "to")
_NUMBER = r"(\d{1,9}(?:\.\d+)?)"
_TERM = re.compile(rf"((?:(?:not|very) )*)((?:\w+\.)?[\w-]+)(?: from {_NUMBER} to {_NUMBER})?")


class OntologyError(ValueError):
    """A mistake in an expression or an ontology. The message is for the admin who made it."""


@dataclass(frozen=True)
class FuzzyTerm:
    hedges: tuple[str, ...]  # Outermost first.
    name: str
    ramp: tuple[float, float] | None  # A property's values at which the degree is 0 and 1.


Expression = tuple[tuple[FuzzyTerm, ...], ...]  # An `or` of `and`s.


def parse(text: str) -> Expression:
    alternatives = " ".join(text.lower().split()).split(" or ")
    return tuple(tuple(map(_term, each.split(" and "))) for each in alternatives)


def evaluate(expression: Expression, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """`values` has an array for each name: degrees, or a property's values."""
    lows = [np.min([_degree(term, values) for term in terms], axis=0) for terms in expression]
    return np.max(lows, axis=0)


def renamed(text: str, new_name: Callable[[str], str]) -> str:
    """The expression in lower case, with each name replaced."""
    words = text.lower().split()
    return " ".join(
        word if word in KEYWORDS or before in ("from", "to") else new_name(word)
        for before, word in pairwise(["", *words])
    )


def _term(text: str) -> FuzzyTerm:
    match = _TERM.fullmatch(text)
    if not match or match[2] in KEYWORDS:
        raise OntologyError(
            f"'{text}' is not understood. Write a name, or a range such as 'length from 10 to 80', "
            "and join them with 'and', 'or', 'not' and 'very'."
        )
    ramp = (float(match[3]), float(match[4])) if match[3] else None
    if ramp and ramp[0] == ramp[1]:
        raise OntologyError(f"The two ends of '{text}' must differ.")
    return FuzzyTerm(tuple(match[1].split()), match[2], ramp)


def _degree(term: FuzzyTerm, values: Mapping[str, np.ndarray]) -> np.ndarray:
    degree = values[term.name]
    if term.ramp:
        degree = ((degree - term.ramp[0]) / (term.ramp[1] - term.ramp[0])).clip(0, 1)
    for hedge in reversed(term.hedges):
        degree = 1 - degree if hedge == "not" else degree**2
    return degree
