"""English Snowball stems, from the Snowball project's own binding."""

from Stemmer import Stemmer


def stems(words: list[str]) -> list[str]:
    """The term that each lower-case word counts as."""
    # Threads may not share a stemmer, and its cache is slower than stemming again.
    return Stemmer("english", maxCacheSize=0).stemWords(words)


def stem(word: str) -> str:
    return stems([word.lower()])[0]
