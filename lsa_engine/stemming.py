"""NLTK's English Snowball stemmer, without the cost of the rest of NLTK."""

import builtins
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

# Every suffix that Snowball changes ends in one of these, so other words are their own stems.
_ENDINGS = (
    *("s", "e", "y", "ed", "ing", "ll", "al", "ful", "er", "ator", "ic", "ion", "ism"),
    *("ant", "ent", "li", "ti", "ci", "ogi"),
)


@lru_cache(maxsize=2**19)
def stem(word: str) -> str:
    """The term that one of `words` counts as: its English Snowball stem."""
    word = word.lower()
    return _snowball()(word) if word.endswith(_ENDINGS) else word


@cache
def _snowball() -> Callable[[str], str]:
    return _load("nltk.stem.snowball").EnglishStemmer().stem


@cache
def _load(name: str) -> Any:
    """Run one of NLTK's modules without its packages' `__init__`, and outside `sys.modules`.

    `import nltk` loads all of NLTK, scikit-learn and `scipy.stats`. That takes 0.6 s and 90 MB,
    more than training on thousands of texts does.
    """
    nltk = find_spec("nltk")
    if nltk is None or nltk.origin is None:
        raise ModuleNotFoundError("Stemming needs NLTK: pip install nltk", name="nltk")
    path = Path(nltk.origin).parent.joinpath(*name.split(".")[1:]).with_suffix(".py")
    module = ModuleType(name)
    vars(module)["__builtins__"] = vars(builtins) | {"__import__": _import}
    SourceFileLoader(name, str(path)).exec_module(module)
    return module


def _import(name: str, scope: Any, local_scope: Any, names: Sequence[str], level: int) -> Any:
    """The `import` statement, as the modules of `_load` see it."""
    if name == "nltk.corpus":
        return SimpleNamespace(stopwords=None)  # Read only by stemmers told to spare stop words.
    if name in ("nltk", "nltk.stem"):
        return SimpleNamespace(**{each: _load(f"{name}.{each}") for each in names})
    if name.startswith("nltk."):
        return _load(name)
    return __import__(name, scope, local_scope, names, level)
