"""The installation's ontology: read it, and change it a revision at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache
from typing import Any

from core.jobs import request_training
from core.models import User
from kb.models import ShipType
from retrieval_api.recognition.models import OntologyRevision
from retrieval_api.recognition.ontology import Ontology, default_ontology
from tagging import sql


def current_ontology() -> Ontology:
    """In one query, unless it has changed."""
    newest = OntologyRevision.objects.order_by("-id").values_list("id", "created_at").first()
    return _stored(*newest) if newest else default_ontology()


@lru_cache(maxsize=1)
def _stored(id: int, created_at: object) -> Ontology:
    """The time is part of the key, because ids come round again after a restore."""
    return Ontology.of(OntologyRevision.objects.get(id=id).document)


@contextmanager
def revising(user: User, note: str) -> Iterator[dict[str, Any]]:
    """Yields the document to change. It is stored if it then makes sense; else InputError."""
    with sql.queue_lock():  # So that two admins' edits both count.
        before = current_ontology()
        document = asdict(before)
        yield document
        after = Ontology.of(document)
        after.check(ShipType.objects.values_list("slug", flat=True))
        OntologyRevision.objects.create(document=asdict(after), note=note, user=user)
        if after.lessons != before.lessons:
            request_training()
