"""Look nouns up in WordNet, through NLTK. The corpus is optional."""

import re
import sys
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import islice
from threading import Lock
from typing import Any

VESSEL = "vessel.n.02"
IMAGENET_ID = re.compile(r"n\d{8}")
LARGEST_SUBTREE = 300  # Synsets are counted no further.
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
        senses = [sense_of(synset) for synset in synsets_of(term)] if reader() else []
    return sorted(senses, key=lambda sense: not sense.is_vessel)


@cache
def load() -> Any:
    from nltk.corpus import wordnet

    wordnet.ensure_loaded()
    return wordnet


def synsets_of(term: str) -> list[Any]:
    """NLTK's noun synsets for a word, synset name or ImageNet id. Hold `lock`."""
    from nltk.corpus.reader.wordnet import WordNetError

    term = "_".join(term.lower().split())
    if IMAGENET_ID.fullmatch(term):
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


def imagenet_id(synset: Any) -> str:
    return f"n{synset.offset():08d}"


def lemmas_of(synset: Any) -> tuple[str, ...]:
    return tuple(name.replace("_", " ") for name in synset.lemma_names())


def sense_of(synset: Any) -> Sense:
    is_vessel = any(above.name() == VESSEL for path in synset.hypernym_paths() for above in path)
    below = sum(1 for _ in islice(synset.closure(lambda s: s.hyponyms()), LARGEST_SUBTREE))
    return Sense(
        synset.name(), imagenet_id(synset), lemmas_of(synset), synset.definition(), is_vessel, below
    )
