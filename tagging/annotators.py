"""Find or add whoever is voting."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from core import limits
from core.locks import write_lock
from core.models import User
from tagging import sql
from tagging.models import Annotator

NAME_CHARACTERS = 300


class Voter(NamedTuple):
    id: int
    checked: int


def voter_for(user: User) -> Voter:
    """An account takes over the imported votes that carry its name."""
    while not (
        rows := sql.run("SELECT id, checked FROM tagging_annotator WHERE user_id = %s", user.id)
    ):
        with write_lock():
            annotator_id = annotator_ids([user.username])[user.username]
            Annotator.objects.filter(id=annotator_id).update(user=user)
    return Voter(*rows[0])


def annotator_ids(names: Iterable[str]) -> dict[str, int]:
    """Names match in any case, as accounts do. New ones are added."""
    names = list(dict.fromkeys(names))
    with write_lock():
        known = {_key(name): id for name, id in Annotator.objects.values_list("name", "id")}
        new: dict[str, Annotator] = {}
        for name in names:
            check_name(name)
            if _key(name) not in known:
                new.setdefault(_key(name), Annotator(name=name))
        Annotator.objects.bulk_create(new.values())
    known |= {key: annotator.id for key, annotator in new.items()}
    return {name: known[_key(name)] for name in names}


def check_name(name: str) -> None:
    limits.check_length("An annotator's name", name, NAME_CHARACTERS)


def _key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
