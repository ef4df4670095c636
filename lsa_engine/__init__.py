"""Latent semantic analysis on SciPy or CuPy.

    space = lsa_engine.fit(texts, k=100)
    space.search("crude oil carrier", top=10)

Loading and querying a space does not need SciPy, which loads when one is trained.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lsa_engine.errors import DeviceError, NoGpuError, OutOfGpuMemoryError
from lsa_engine.space import Space
from lsa_engine.stemming import stem
from lsa_engine.tokens import words

if TYPE_CHECKING:
    from lsa_engine.plain import fit
    from lsa_engine.tagged import fit_tagged

__all__ = [
    "DeviceError",
    "NoGpuError",
    "OutOfGpuMemoryError",
    "Space",
    "fit",
    "fit_tagged",
    "stem",
    "words",
]

_LAZY = {"fit": "lsa_engine.plain", "fit_tagged": "lsa_engine.tagged"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
