"""Find the types that a text names, in the plural, run together or mistyped too."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass

from rapidfuzz import process
from rapidfuzz.distance import OSA

from learning.descriptions.clauses import WORD, Phrases
from learning.descriptions.cues import word_list
from learning.descriptions.negation import ARTICLES, denials
from learning.names import plural, type_names
from learning.tree import TypeTree
from lsa_engine.tokens import STOP_WORDS

IS_A = r"(\b(is|was|are|were) (an?|the|one of)|, an?) "
DEFINES = re.compile(IS_A + r"(?!.*[a-z]{3}\. )")  # Earlier in the same sentence.
IS_PREDICATE = re.compile(IS_A + r"(?!.*\b(of|in|for|by|as|to|that)\b)")  # Then only adjectives.
# What comes just before a name that corrects the previous one, or brings it up to date.
CORRECTS = re.compile(
    r"""(?: \bbut\s+(?:it|this|that|she)?\s*(?:['\u2019]?s|is|was)
        | (?:[^\w\s]|\bbut|\bis|['\u2019]s)\s*(?:actually|really|in\s+fact|now(?=\s+an?\s))
        | [^\w\s]\s*(?:no|sorry|correction|more\s+like(?:ly)?) | \bI\s+meant? | \bor\s+rather
        | \bturn(?:s|ed)\s+out\s+to\s+be | \b(?:converted|rebuilt|turned)\s+(?:to|into|as) )
    (?:\W+(?:it|is|s|its))* (?:\W+an?(?:\s+(?!(?:to|of|than|by|from|near|with)\b)[\w-]+){0,2})? \W+$
    """,
    re.IGNORECASE | re.VERBOSE,
)
TIME_PREPOSITIONS = frozenset(["after", "before", "during", "since", "until"])
SHORTEST_MISTYPED = 5
TWO_EDITS_FROM = 11
MOST_WORDS_FOR_TYPOS = 80


@dataclass(frozen=True)
class Mention:
    position: int  # The type's, in the tree.
    wording: str
    start: int  # In words from the start of the text.
    end: int
    is_mistyped: bool = False
    is_denied: bool = False  # "not a tanker"
    is_correction: bool = False  # "tug" in "a trawler, sorry, a tug"
    is_modifier: bool = False  # "cargo" in "cargo submarine"
    is_defining: bool = False  # "was the lead ship of a class of destroyers"
    is_predicate: bool = False  # "was a Fletcher-class destroyer"
    is_quoted: bool = False  # A ship's own name, as in USS "Frigate Bird".
    is_doubtful: bool = False  # An everyday word in a compound: "cargo pants", "heavy cargo"


class TypeFinder:
    def __init__(self, tree: TypeTree, vocabulary: Container[str] = ()) -> None:
        """A word of the `vocabulary` is never taken for a typo."""
        self._vocabulary = vocabulary
        names = [(node.default.label, node) for node in tree if node.default]
        names += type_names(tree.nodes)
        worded = [(WORD.findall(name.casefold()), tree.position[node.slug]) for name, node in names]
        self._phrases = Phrases(name for name, _ in names)
        self._openings = {words[0] for words, _ in worded if len(words) > 1}
        self._longest = 1 + max((len(words) for words, _ in worded), default=0)
        self._types = {_plural(words): position for words, position in worded if words}
        self._types |= {"".join(words): position for words, position in worded if words}
        self._by_initial: dict[str, list[str]] = {}
        for key in self._types:
            self._by_initial.setdefault(key[0], []).append(key)

    def find(self, text: str) -> list[Mention]:
        matches = list(WORD.finditer(text))
        words = [match[0].casefold() for match in matches]
        ends = self._phrases.ends(matches)
        for place in range(2, len(words) - 1):
            # A comma is often left out: "after the war ships carried grain".
            is_time = words[place - 2] in TIME_PREPOSITIONS and words[place - 1] == "the"
            if is_time and words[place] not in self._openings and words[place + 1].endswith("s"):
                ends[place] = place + 1
        spans = list(self._spans(words, ends))
        denied = denials(text)
        starts = {start for start, *_ in spans}
        mentions = []
        for start, end, position, is_mistyped in spans:
            first, last = matches[start].start(), matches[end - 1].end()
            denial = next((each for each in denied if each.start <= first < each.end), None)
            is_everyday = "".join(words[start:end]) in word_list("everyday_names")
            if is_everyday and denial and denial.is_absence:
                continue  # A ship "without cargo" may well be a cargo ship.
            follows = start > 0 and text[matches[start - 1].end() : first] in (" ", "-")
            leads = end < len(words) and text[last : matches[end].start()] in (" ", "-")
            is_compound = (follows and words[start - 1] not in STOP_WORDS | ARTICLES) or (
                leads and words[end] not in STOP_WORDS - {"of"}
            )
            mentions.append(
                Mention(
                    position,
                    text[first:last],
                    start,
                    end,
                    is_mistyped,
                    is_denied=denial is not None,
                    is_correction=bool(CORRECTS.search(text, max(0, first - 60), first)),
                    is_modifier=leads and end in starts,
                    is_defining=bool(DEFINES.search(text, max(0, first - 120), first)),
                    is_predicate=bool(IS_PREDICATE.search(text, max(0, first - 120), first)),
                    is_quoted=text[first].isupper()
                    and text.count('"', 0, first) % 2 == 1
                    and len(words) > 8,
                    is_doubtful=is_everyday and is_compound,
                )
            )
        return mentions

    def _spans(self, words: list[str], ends: list[int]) -> Iterator[tuple[int, int, int, bool]]:
        """The longest name at each place, from left to right. `ends` are those of the phrases."""
        start = 0
        while start < len(words):
            for end in range(min(start + self._longest, ends[start]), start, -1):
                key = "".join(words[start:end])
                name = key if key in self._types else None
                if name is None and start < MOST_WORDS_FOR_TYPOS:
                    name = self._nearest_name(words[start:end])
                if name is not None:
                    yield start, end, self._types[name], name != key
                    start = end - 1
                    break
            start += 1

    def _nearest_name(self, words: list[str]) -> str | None:
        key = "".join(words)
        is_real = all(
            word in self._vocabulary or word in word_list("lookalikes") or word.endswith("ed")
            for word in words
        )
        # A short word at either end would pass for a typo: "a tanker", "tanker in".
        if is_real or len(key) < SHORTEST_MISTYPED or min(len(words[0]), len(words[-1])) < 3:
            return None
        edits = 2 if len(key) >= TWO_EDITS_FROM else 1
        names = self._by_initial.get(key[0], [])
        best = process.extractOne(key, names, scorer=OSA.distance, score_cutoff=edits)
        return best[0] if best else None


def _plural(words: list[str]) -> str:
    """Run together. The noun is the word before "of", or else the last."""
    noun = words.index("of", 1) - 1 if "of" in words[1:] else len(words) - 1
    return "".join([*words[:noun], plural(words[noun]), *words[noun + 1 :]])
