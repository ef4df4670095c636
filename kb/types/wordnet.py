"""Look terms up in WordNet and add its synsets as types. The corpus is optional."""

import re
import sys
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import islice
from threading import Lock
from typing import Any

from django.utils.text import capfirst

from core.database.locks import write_lock
from core.errors import InputError
from kb.models import ShipType
from kb.types.tagset import TypeNames, save_type

VESSEL = "vessel.n.02"
MOST_TYPES_AT_ONCE = 300
INSTALL = f"{sys.executable} -m nltk.downloader wordnet"

# NLTK's reader seeks in shared file handles.
lock = Lock()


@dataclass(frozen=True)
class Sense:
    name: str  # container_ship.n.01
    wordnet_id: str  # n03095699
    lemmas: tuple[str, ...]
    gloss: str
    is_vessel: bool
    below: int  # How many synsets its subtree adds.


def reader() -> Any | None:
    """NLTK's WordNet reader, or None if the corpus is absent. Hold `lock` while using it."""
    try:
        return load()
    except LookupError:
        return None


def is_installed() -> bool:
    with lock:
        return reader() is not None


def look_up(term: str) -> list[Sense]:
    """The noun senses of a word, synset name or ImageNet id; vessels first."""
    with lock:
        senses = [_sense(synset) for synset in synsets_of(term)] if reader() else []
    return sorted(senses, key=lambda sense: not sense.is_vessel)


def type_for_id(wordnet_id: str) -> ShipType:
    """An unsaved type for an ImageNet folder, named by WordNet where that is possible."""
    with lock:
        if reader() and (synsets := synsets_of(wordnet_id)):
            return _new_type(synsets[0], _nearest_type(synsets[0]))
    return ShipType(label=wordnet_id, wordnet_id=wordnet_id)


def add_subtree(term: str, parent: ShipType | None = None) -> list[ShipType]:
    """Add a synset and all below it. Types that are there already stay as they are."""
    with lock:
        if not reader():
            raise InputError(f"WordNet is not installed. Fetch it with: {INSTALL}")
        synsets = synsets_of(term)
        if len(synsets) != 1:
            names = ", ".join(synset.name() for synset in synsets)
            raise InputError(
                f"'{term}' could be {names}." if names else f"WordNet has no '{term}'."
            )
        if _sense(synsets[0]).below >= MOST_TYPES_AT_ONCE:
            raise InputError(f"'{term}' has more than {MOST_TYPES_AT_ONCE} kinds. Choose a part.")
    added: list[ShipType] = []
    with write_lock(), lock:  # In the order in which an import that creates types takes them.
        _add(synsets[0], parent or _nearest_type(synsets[0]), TypeNames(), added)
    return added


@cache
def load() -> Any:
    from nltk.corpus import wordnet

    wordnet.ensure_loaded()
    return wordnet


def synsets_of(term: str) -> list[Any]:
    from nltk.corpus.reader.wordnet import WordNetError

    term = "_".join(term.lower().split())
    if re.fullmatch(r"n\d{8}", term):
        try:
            with warnings.catch_warnings(action="ignore"):
                return list(filter(None, [load().synset_from_pos_and_offset("n", int(term[1:]))]))
        except WordNetError:
            return []
    if re.fullmatch(r".+\.n\.\d+", term):
        try:
            return [load().synset(term)]
        except WordNetError:
            return []
    return list(load().synsets(term, "n") or load().synsets(term.replace("-", "_"), "n"))


def _id(synset: Any) -> str:
    return f"n{synset.offset():08d}"


def _lemmas(synset: Any) -> tuple[str, ...]:
    return tuple(name.replace("_", " ") for name in synset.lemma_names())


def _sense(synset: Any) -> Sense:
    is_vessel = any(above.name() == VESSEL for path in synset.hypernym_paths() for above in path)
    below = sum(1 for _ in islice(synset.closure(lambda s: s.hyponyms()), MOST_TYPES_AT_ONCE))
    return Sense(synset.name(), _id(synset), _lemmas(synset), synset.definition(), is_vessel, below)


def _nearest_type(synset: Any) -> ShipType | None:
    """The stored type that is the synset's closest hypernym."""
    above = [_id(hypernym) for hypernym in synset.closure(lambda s: s.hypernyms())]
    stored = {t.wordnet_id: t for t in ShipType.objects.filter(wordnet_id__in=above)}
    return next((stored[wordnet_id] for wordnet_id in above if wordnet_id in stored), None)


def _new_type(synset: Any, parent: ShipType | None) -> ShipType:
    first, *synonyms = _lemmas(synset)
    label, gloss = capfirst(first), capfirst(synset.definition())
    return ShipType(
        label=label,
        parent=parent,
        synonyms=synonyms,
        definition=f"{gloss[:499]}.",
        wordnet_id=_id(synset),
        wikipedia_title=label,
        is_condition=bool(parent and parent.is_condition),
    )


def _add(synset: Any, parent: ShipType | None, names: TypeNames, added: list[ShipType]) -> None:
    ship_type = ShipType.objects.filter(wordnet_id=_id(synset)).first()
    # `speedboat` is a synonym of Motorboat here: a second type would split its votes.
    ship_type = ship_type or names.find(_lemmas(synset)[0])
    if ship_type is None:
        ship_type = _new_type(synset, parent)
        save_type(ship_type)
        added.append(ship_type)
    for below in sorted(synset.hyponyms()):
        _add(below, ship_type, names, added)
