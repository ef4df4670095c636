"""What a word is, and which term it counts as."""

import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache

import regex

# English function words only: general stop lists also drop "fire", "bottom" or "three".
STOP_WORDS = frozenset(
    """
    about above across after again against all almost along already also although always am among
    an and another any anyone anything are aren around as at be became because become becomes been
    before being below between both but by can cannot could couldn did didn do does doesn doing don
    done down during each either else etc even ever every few for from further had hadn has hasn
    have haven having he hence her here hers herself him himself his how however if in into is isn
    it its itself just ll many may me might more most much must my myself neither never no nor not
    now of off often on once only onto or other others otherwise our ours ourselves out over own
    per perhaps quite rather re same several shall she should shouldn since so some something
    sometimes still such than that the their theirs them themselves then there thereby therefore
    these they this those though through throughout thus to together too toward towards under
    unless until up upon us ve very via was wasn we were weren what whatever when where whereas
    whether which while who whom whose why will with within without would wouldn yet you your yours
    yourself
    """.split()  # noqa: SIM905
)
WORD_LENGTHS = (2, 64)  # Shorter runs are initials or debris; longer ones are encoded data.

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+")
_ACCENT_OR_SOFT_HYPHEN = regex.compile(r"[\u0300-\u036f\u00ad]")


def words(text: str) -> list[str]:
    """The words of a text that carry meaning, in order, without case or accents."""
    folded = unicodedata.normalize("NFKD", text).casefold()
    plain = unicodedata.normalize("NFC", _ACCENT_OR_SOFT_HYPHEN.sub("", folded))
    shortest, longest = WORD_LENGTHS
    runs = _WORD.findall(plain)
    return [run for run in runs if shortest <= len(run) <= longest and run not in STOP_WORDS]


@lru_cache(maxsize=2**19)
def stem(word: str) -> str:
    """The term that one of `words` counts as: its English Snowball stem."""
    return _snowball()(word)


@cache
def _snowball() -> Callable[[str], str]:
    from nltk.stem.snowball import EnglishStemmer  # Importing NLTK takes about a second.

    return EnglishStemmer().stem
