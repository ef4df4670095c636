"""Find images by a part of a name or caption, in any letter case and on any database."""

import re
import unicodedata
from collections import defaultdict
from functools import cache, reduce
from operator import or_

from django.db.models import Q, QuerySet

from kb.models import Image, ImageAlias

END_OF_CASED_SCRIPTS = 0x1F000


def images_mentioning(images: QuerySet[Image], text: str) -> QuerySet[Image]:
    named = ImageAlias.objects.filter(_contains("name", text)).values("image")
    return images.filter(Q(id__in=named) | _contains("caption", text))


def _contains(field: str, text: str) -> Q:
    """SQLite folds only ASCII, and PostgreSQL only what its locale knows, so we list the cases."""
    if text.isascii():
        return Q((f"{field}__icontains", text))
    letters = list(map(_spellings, unicodedata.normalize("NFC", text)))
    pattern = "".join(f"(?:{'|'.join(map(re.escape, each))})" for each in letters)
    # SQLite calls Python for a pattern, so a plain search for one letter thins the rows first.
    rare = max(letters, key=lambda each: not each[0].isascii())
    has_letter = reduce(or_, (Q((f"{field}__contains", spelling)) for spelling in rare))
    return has_letter & Q((f"{field}__regex", pattern))


def _spellings(letter: str) -> list[str]:
    folded = letter.casefold()
    cases = {letter, folded, letter.upper(), *_letters_by_folding().get(folded, ())}
    return sorted(cases | {unicodedata.normalize("NFD", case) for case in cases})


@cache
def _letters_by_folding() -> dict[str, list[str]]:
    letters = defaultdict(list)
    for letter in map(chr, range(END_OF_CASED_SCRIPTS)):
        if letter.casefold() != letter:
            letters[letter.casefold()].append(letter)
    return letters
