"""The texts that the LSA benchmarks run on."""

import json
import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import sparse

from tools.harness.folders import DATA

TAGS = 43
SYLLABLES = [consonant + vowel for consonant in "bdklmnrt" for vowel in "aeiou"]


def read_rows(path: Path) -> list[dict]:
    with path.open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def articles() -> list[str]:
    """The Wikipedia articles on ship types, longest first."""
    texts = (row["text"] for row in read_rows(DATA / "wikipedia/articles.jsonl"))
    return sorted(texts, key=len, reverse=True)


def passages(texts: list[str], words: int = 100) -> list[str]:
    split = [text.split() for text in texts]
    return [" ".join(text[at : at + words]) for text in split for at in range(0, len(text), words)]


def votes(images: int) -> sparse.csr_array:
    """Images x tags at the paper's 2,320 votes to 1,261 images.

    Each image has a vote for its true tag. Each further vote agrees four times in five.
    """
    random = np.random.default_rng(0)
    truth = random.integers(TAGS, size=images)
    again = random.integers(images, size=round(images * 2320 / 1261) - images)
    further = np.where(
        random.random(len(again)) < 0.8, truth[again], random.integers(TAGS, size=len(again))
    )
    cells = (np.concatenate([np.arange(images), again]), np.concatenate([truth, further]))
    return sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), shape=(images, TAGS))


def real_collections() -> list[list[str]]:
    """MED's and CRAN's abstracts, and passages of Wikipedia on single ships and on ship types."""
    ships = read_rows(DATA / "ship_descriptions/ships.jsonl")
    return [
        [row["text"] for row in read_rows(DATA / "ir/med/docs.jsonl")],
        [row["text"] for row in read_rows(DATA / "ir/cran/docs.jsonl") if row["text"].strip()],
        passages([f"{row['text']} {row['rest']}" for row in ships], words=150),
        passages(articles(), words=150),
    ]


def general_texts(count: int) -> list[str]:
    """Real documents as far as they go, and generated ones beyond.

    A generated document is as long as a real one. It draws half its words from that document, and
    a quarter from each of two others of the same collection. Rare words often get a made-up
    prefix, so that the vocabulary keeps growing as a real one does.
    """
    random = np.random.default_rng(0)
    collections = real_collections()
    texts = [text for collection in collections for text in collection]
    split = [[text.split() for text in collection] for collection in collections]
    uses = Counter(re.findall(r"\w+", " ".join(texts).lower()))
    rare = {word for word, times in uses.items() if times <= 10 and word.isalpha()}
    shares = np.array(list(map(len, split))) / len(texts)
    for choice in random.choice(len(split), max(0, count - len(texts)), p=shares):
        main, *others = (split[choice][i] for i in random.integers(len(split[choice]), size=3))
        draws = [(main, 1 + len(main) // 2), *((other, len(main) // 4) for other in others)]
        words = [text[i] for text, n in draws for i in random.integers(len(text), size=n).tolist()]
        prefix = "" if random.random() < 0.7 else SYLLABLES[random.integers(len(SYLLABLES))]
        texts.append(" ".join(prefix + word if word in rare else word for word in words))
    return [texts[index] for index in random.permutation(len(texts))[:count]]
