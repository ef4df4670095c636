"""Checks of what callers pass in. Each error names the argument."""

from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any

from lsa_engine.weighting import WEIGHTINGS


def whole_number(name: str, value: Any, least: int) -> int:
    """As a Python integer, because NumPy's small ones overflow in arithmetic."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def text_list(name: str, texts: Any, optional: bool = False) -> list[str]:
    """Any ordered iterable of strings, as a list. If they are optional, None is an empty one."""
    # Results are positions, which a set lacks. A dict or a table would give its keys as texts.
    misleading = isinstance(texts, str | bytes | Mapping | Set) or hasattr(texts, "columns")
    if misleading or not isinstance(texts, Iterable):
        raise TypeError(f"{name} must be a list of strings, not one {type(texts).__name__}.")
    texts = ["" if text is None else text for text in texts] if optional else list(texts)
    if set(map(type, texts)) - {str}:
        for index, text in enumerate(texts):
            if not isinstance(text, str):
                raise TypeError(f"{name}[{index}] is {type(text).__name__}, not a string.")
    return texts


def caption_list(captions: Any, images: int) -> list[str]:
    """One caption for each image, or none at all."""
    if captions is None:
        return []
    captions = text_list("captions", captions, optional=True)
    if len(captions) != images:
        raise ValueError(f"There are {len(captions)} captions for {images} images.")
    return captions


def mixture_shape_error(shape: tuple[int, ...], tags: int) -> ValueError:
    return ValueError(f"Mixtures need one column for each of {tags} tags: {shape}.")


def check_settings(weighting: str, effort: float) -> None:
    if not (isinstance(effort, Real) and effort >= 2):
        raise ValueError(f"The effort must be at least 2, not {effort!r}.")
    if weighting not in WEIGHTINGS:
        raise ValueError(
            f"The weighting must be one of {', '.join(WEIGHTINGS)}, not {weighting!r}."
        )
