"""The installation's ontology: read it, and change it a revision at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from core.database.locks import write_lock
from core.errors import InputError
from core.jobs import request_training
from core.models import User
from kb.types.tagset import load_tree
from learning.recognition.fuzzy import OntologyError
from learning.recognition.ontology import Ontology, default_ontology
from recognition.models import OntologyRevision
from recognition.type_keys import with_keys, with_slugs


def current_ontology() -> Ontology:
    """With the types under today's slugs."""
    return with_slugs(stored_ontology(), load_tree())


def stored_ontology() -> Ontology:
    """With the types under their keys. In one query, unless it has changed."""
    newest = OntologyRevision.objects.order_by("-id").values_list("id", "created_at").first()
    return _stored(*newest) if newest else default_ontology()


@lru_cache(maxsize=1)
def _stored(id: int, created_at: object) -> Ontology:
    """The time is part of the key, because ids come round again after a restore."""
    return Ontology.of(OntologyRevision.objects.get(id=id).document)


@contextmanager
def revising(user: User, note: str) -> Iterator[dict[str, Any]]:
    """Yields the document to change. It is stored if it then makes sense; else InputError."""
    with write_lock():  # Edits take turns, and no slug changes under one.
        tree = load_tree()
        before = with_slugs(stored_ontology(), tree)
        document = asdict(before)
        yield document
        after = Ontology.of(document)
        try:
            after.check(tree.slugs)
        except OntologyError as error:
            raise InputError(str(error)) from None
        stored = asdict(with_keys(after, tree))
        OntologyRevision.objects.create(document=stored, note=note, user=user)
        if after.training_inputs != before.training_inputs:
            request_training()
