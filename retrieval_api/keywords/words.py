"""The keywords in a caption. They keep their spelling, because people read them."""

import unicodedata
from collections.abc import Container, Iterator

import regex

from kb.tree import TypeTree
from lsa_engine.tokens import STOP_WORDS

LONGEST_WORD = 40
LONGEST_PHRASE = 4
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}\p{N}]*(?:-[\p{L}\p{M}\p{N}]+)*")
_ADDRESS = regex.compile(r"https?://\S+")


def spelled(text: str) -> str:
    """A word or phrase in the form in which keywords are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("_", " ").split())


def singular(word: str, known: Container[str]) -> str:
    """The word's singular if that is known too, or else the word."""
    endings = (("s", ""), ("ies", "y"), ("ches", "ch"), ("shes", "sh"), ("xes", "x"))
    forms = (word.removesuffix(plural) + end for plural, end in endings if word.endswith(plural))
    return next((form for form in forms if len(form) > 2 and form in known), word)


class CaptionReader:
    """Reads "cruise ships" and "cruise liner" as the one keyword "cruise ship"."""

    def __init__(self, tree: TypeTree) -> None:
        names = [(synonym, node.label) for node in tree for synonym in node.synonyms]
        names += [(node.label, node.label) for node in tree]
        phrases = ((" ".join(_WORD.findall(spelled(name))), label) for name, label in names)
        self._labels = {phrase: spelled(label) for phrase, label in phrases if " " in phrase}
        self._openings = {phrase.split()[0] for phrase in self._labels}

    def read(self, caption: str) -> Iterator[str]:
        words = _WORD.findall(_ADDRESS.sub(" ", spelled(caption)))
        place = 0
        while place < len(words):
            word, length = self._phrase_at(words, place)
            if length > 1 or (1 < len(word) <= LONGEST_WORD and word not in STOP_WORDS):
                yield word
            place += length

    def _phrase_at(self, words: list[str], place: int) -> tuple[str, int]:
        if words[place] in self._openings:
            for length in range(min(LONGEST_PHRASE, len(words) - place), 1, -1):
                phrase = singular(" ".join(words[place : place + length]), self._labels)
                if phrase in self._labels:
                    return self._labels[phrase], length
        return words[place], 1
