"""Find or add whoever is voting. Every account has an annotator of its own."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from core import limits
from core.database import sql
from core.database.locks import write_lock
from core.models import User
from tagging.models import Annotator

NAME_CHARACTERS = 300


class Voter(NamedTuple):
    id: int
    checked: int


def voter_for(user: User) -> Voter:
    """The account's annotator. The first time, it takes over the imported votes of its name."""
    while not (
        rows := sql.run("SELECT id, checked FROM tagging_annotator WHERE user_id = %s", user.id)
    ):
        _link(user)
    return Voter(*rows[0])


@write_lock()
def annotator_ids(names: Iterable[str]) -> dict[str, int]:
    """The annotator of each imported name. New ones are added.

    An exact name comes first. Otherwise case is ignored, if that leaves just one annotator.
    """
    names = list(dict.fromkeys(names))
    for name in names:
        check_name(name)
    accounts = User.objects.in_bulk(field_name="username")
    ids = {name: voter_for(accounts[name]).id for name in names if name in accounts}
    exact = {annotator.name: annotator for annotator in Annotator.objects.all()}
    alike = defaultdict(list)
    for name, annotator in exact.items():
        alike[_key(name)].append(annotator)
    found, new = {}, []
    for name in (name for name in names if name not in ids):
        if name in exact:
            found[name] = exact[name]
        elif len(matches := alike[_key(name)]) == 1:
            found[name] = matches[0]
        else:
            found[name] = Annotator(name=name)
            matches.append(found[name])
            new.append(found[name])
    Annotator.objects.bulk_create(new)
    ids |= {name: annotator.id for name, annotator in found.items()}
    return {name: ids[name] for name in names}


def check_name(name: str) -> None:
    limits.check_length("An annotator's name", name, NAME_CHARACTERS)


@write_lock()
def _link(user: User) -> None:
    if Annotator.objects.filter(user=user).exists():
        return
    # Another account may have taken over this spelling before this one was made.
    if taken := Annotator.objects.filter(name=user.username).exclude(user=None).first():
        taken.name = User.objects.get(annotator=taken).username
        taken.save(update_fields=["name"])
    others = User.objects.exclude(id=user.id).values("username")
    free = dict(
        Annotator.objects.filter(user=None).exclude(name__in=others).values_list("name", "id")
    )
    alike = (id for name, id in free.items() if _key(name) == _key(user.username))
    if id := free.get(user.username) or min(alike, default=None):
        Annotator.objects.filter(id=id).update(user=user)
    else:
        Annotator.objects.create(name=user.username, user=user)


def _key(name: str) -> str:
    # Not casefold(), to which straße is strasse.
    return unicodedata.normalize("NFKC", name).lower()
