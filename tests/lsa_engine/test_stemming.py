from itertools import product
from string import ascii_lowercase

from nltk.stem.snowball import EnglishStemmer

from lsa_engine import stem

ROOTS = ("", "y", "sk", "hop", "play", "gener", "commun", "analog", "adopt", "controll", "côt")


def test_stems_are_nltks_for_every_suffix_and_special_word_that_it_lists():
    listed = [
        item
        for table in vars(EnglishStemmer).values()
        if isinstance(table, tuple | dict)
        for item in table
    ]
    assert {"ization", "skies"} <= set(listed)
    endings = [*listed, *map("".join, product(["", *ascii_lowercase], repeat=2))]
    words = map("".join, product(ROOTS, ("", "at", "ibil"), endings))
    nltk_stem = EnglishStemmer().stem
    assert [word for word in words if word.isalpha() and stem(word) != nltk_stem(word)] == []
