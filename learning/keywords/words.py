"""The keywords in a caption. They keep their spelling, because people read them."""

import unicodedata
from collections.abc import Iterable, Iterator

import regex

from learning.descriptions import negation
from learning.descriptions.clauses import Phrases
from learning.keywords.proper_names import proper_names
from learning.names import singular, type_names
from learning.tree import TypeTree
from lsa_engine.tokens import STOP_WORDS

LONGEST_WORD = 40
LONGEST_PHRASE = 4
ANY_TYPE = ("vessel", "ship", "boat", "watercraft")
_WORD = regex.compile(r"(?:\b\p{L}/(?=\p{L}\b))?[\p{L}\p{M}\p{N}]+(?:-[\p{L}\p{M}\p{N}]+)*")
_ADDRESS = regex.compile(r"https?://\S+")


def keyword_form(text: str) -> str:
    """A word or phrase in the form in which keywords are compared."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("_", " ").split())


class CaptionReader:
    """Reads "cruise ships" and "cruise liner" as the one keyword "cruise ship"."""

    def __init__(self, tree: TypeTree, captions: Iterable[str] = ()) -> None:
        """The catalogue's `captions` show which words need no capital."""
        names = type_names(tree.nodes)
        phrases = (
            (" ".join(_WORD.findall(keyword_form(name))), node.label) for name, node in names
        )
        labels = {phrase: keyword_form(label) for phrase, label in phrases}
        self._labels = {phrase: label for phrase, label in labels.items() if " " in phrase}
        self._openings = {phrase.split()[0] for phrase in self._labels}
        self._vessels = {*labels, *ANY_TYPE}
        self._phrases = Phrases((name for name, _ in names), _WORD)
        texts = (*captions, *(node.definition for node in tree))
        written = {word for text in texts for word in text.split()}
        self._uncapitalised = {word.strip(".,;!?()") for word in written if word.islower()}

    def read(self, caption: str) -> Iterator[str]:
        """The caption's keywords, without proper names, numbers or what it denies."""
        text = negation.split(_ADDRESS.sub(" ", unicodedata.normalize("NFKC", caption)))[0]
        matches = list(_WORD.finditer(text))
        words, ends = [match[0].lower() for match in matches], self._phrases.ends(matches)
        found, place = [], 0
        while place < len(words):
            word, length = self._phrase_at(words, place, ends[place])
            found.append((place, word, length, singular(word, self._vessels) in self._vessels))
            place += length
        is_about_a_ship = any(is_vessel for *_, is_vessel in found)
        is_name = proper_names(matches, ends, is_about_a_ship, self._uncapitalised)
        for place, word, length, is_vessel in found:
            # "Tanker Ocean Star" is a tanker, where "Yankee Clipper" need be no clipper.
            is_second = place > 0 and is_name[place - 1] and ends[place - 1] > place
            is_type = is_vessel and not (is_second and matches[place][0].istitle())
            is_word = 1 < len(word) <= LONGEST_WORD and word not in STOP_WORDS
            if length > 1 or is_type or (is_word and not is_name[place]):
                yield word

    def _phrase_at(self, words: list[str], place: int, end: int) -> tuple[str, int]:
        if words[place] in self._openings:
            for length in range(min(LONGEST_PHRASE, end - place), 1, -1):
                phrase = singular(" ".join(words[place : place + length]), self._labels)
                if phrase in self._labels:
                    return self._labels[phrase], length
        return words[place], 1
