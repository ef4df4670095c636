"""Articles cut into passages: what the LSA space learns from, and what an answer quotes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

SHORTEST, LONGEST = 300, 900  # Characters.
SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


@dataclass(frozen=True)
class Passage:
    title: str
    url: str
    text: str
    slugs: list[str]  # The types whose article it is from.


def split(article: str) -> Iterator[str]:
    """Paragraphs, with short ones joined to the next and long ones cut between sentences."""
    passage = ""
    for paragraph in article.splitlines():
        for sentence in SENTENCE_END.split(paragraph.strip()):
            if len(passage) >= SHORTEST and len(passage) + len(sentence) > LONGEST:
                yield passage
                passage = ""
            passage = f"{passage} {sentence}".strip()
        if len(passage) >= SHORTEST:
            yield passage
            passage = ""
    if passage:
        yield passage
