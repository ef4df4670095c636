"""The catalogue's words: which image has which, and how they are related. Part of a model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from learning.keywords import relations
from learning.keywords.rows import Rows
from learning.keywords.words import CaptionReader, spelled
from learning.names import singular
from learning.tree import TypeTree

MOST_WORDS = 20_000
MOST_LOOKED_UP = 3_000  # WordNet takes a few milliseconds a word.


@dataclass(frozen=True, eq=False)
class Lexicon:
    # The types' labels in the tree's order, then the catalogue's other words, then words that are
    # only related to those. The last can be asked for, as candidates, but are never offered.
    words: Sequence[str]
    counts: np.ndarray  # How many images have each word that is offered.
    image_ids: np.ndarray  # Ascending: the images that have any.
    of_images: Rows  # Those images x words.
    links: Rows  # Offered words x all words.

    @classmethod
    def of(
        cls,
        tree: TypeTree,
        captions: Mapping[int, str],
        tags: Mapping[int, Sequence[str]],
        look_up: relations.LookUp | None = None,
        kinds: Sequence[str] = (),
    ) -> "Lexicon":
        """Both are by image id. Tags are kept whole: types' labels, and proposed terms.

        `kinds` are further words to have at hand, whether or not any image has them.
        """
        labels = [spelled(node.label) for node in tree]
        reader = CaptionReader(tree, captions.values())
        read = {caption: {*reader.read(caption)} for caption in set(captions.values())}
        written = {
            id: {*read.get(captions.get(id, ""), ()), *map(spelled, tags.get(id, ()))}
            for id in sorted({*captions, *tags})
        }
        uses = Counter(word for words in written.values() for word in words)
        known = {*uses, *labels}
        form = {word: singular(word, known) for word in uses}
        totals: Counter[str] = Counter()
        for word, count in uses.items():
            totals[form[word]] += count
        others = sorted(totals.keys() - {*labels}, key=lambda word: (-totals[word], word))
        words = [*labels, *others[:MOST_WORDS]]
        words += sorted({*kinds} - {*words})
        column = {word: number for number, word in enumerate(words)}
        rows = {
            id: dict.fromkeys(sorted({column[form[w]] for w in found if form[w] in column}), 1.0)
            for id, found in written.items()
        }
        image_ids = [id for id, row in rows.items() if row]
        of_images = Rows.of(rows[id] for id in image_ids)
        counts = np.bincount(of_images.columns, minlength=len(words))
        links, outside = _link(words, tree, look_up)
        return cls([*words, *outside], counts, np.array(image_ids, np.int64), of_images, links)

    @cached_property
    def column(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def find(self, word: str) -> int | None:
        """The column of a word as a user wrote it, in the singular or the plural."""
        word = spelled(word)
        forms = (word, singular(word, self.column), f"{word}s", word.replace("-", " "))
        found = [self.column[form] for form in forms if form in self.column]
        return min(found, key=lambda column: column >= len(self.counts), default=None)

    def rows_of(self, image_ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The places in `image_ids` of those that have words, and their rows."""
        rows = np.searchsorted(self.image_ids, image_ids)
        places = np.flatnonzero(rows < len(self.image_ids))
        places = places[self.image_ids[rows[places]] == image_ids[places]]
        return places, rows[places]

    def to_arrays(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        arrays = {"counts": self.counts, "image_ids": self.image_ids}
        for name in ("of_images", "links"):
            arrays |= {f"{name}_{part}": a for part, a in vars(getattr(self, name)).items()}
        return arrays, {"words": list(self.words)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], manifest: dict[str, Any]) -> "Lexicon":
        of_images, links = (
            Rows(*(arrays[f"{name}_{part}"] for part in ("starts", "columns", "values")))
            for name in ("of_images", "links")
        )
        return cls(manifest["words"], arrays["counts"], arrays["image_ids"], of_images, links)


def _link(
    words: Sequence[str], tree: TypeTree, look_up: relations.LookUp | None
) -> tuple[Rows, list[str]]:
    """The words' links, and the further words that those lead to."""
    in_tree = relations.from_tree(tree)
    column = {word: number for number, word in enumerate(words)}
    # WordNet says "cloud" where a catalogue may only ever say "clouds".
    column = {word[:-1]: n for word, n in column.items() if word.endswith("s")} | column
    outside: dict[str, int] = {}

    def column_of(word: str) -> int:
        if word in column:
            return column[word]
        return outside.setdefault(word, len(words) + len(outside))

    rows = []
    for number, word in enumerate(words):
        in_wordnet = look_up(word) if look_up and number < MOST_LOOKED_UP else {}
        related = relations.strongest([*in_tree.get(word, {}).items(), *in_wordnet.items()])
        row = {column_of(other): weight for other, weight in reversed(related.items())}
        row.pop(number, None)
        rows.append(row)
    return Rows.of(rows), list(outside)
