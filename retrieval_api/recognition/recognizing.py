"""Recognise an upload or a catalogue image, by the serving model and today's ontology."""

from functools import lru_cache

from kb.tree import TypeTree
from retrieval_api.catalogue import Catalogue
from retrieval_api.recognition.ontology import Ontology
from retrieval_api.recognition.reasoning import Reasoner, Recognition
from retrieval_api.recognition.revisions import stored_ontology
from retrieval_api.recognition.type_keys import with_slugs
from retrieval_api.search import Subject


def recognize(now: Catalogue, photo: Subject) -> Recognition:
    otherwise = now.model.recognizer.shares(photo.embedding)
    reasoner = _reasoner(stored_ontology(), now.tree)
    return reasoner.recognize(now.in_current_types(photo.chances), otherwise)


@lru_cache(maxsize=1)
def _reasoner(stored: Ontology, tree: TypeTree) -> Reasoner:
    return Reasoner(with_slugs(stored, tree), tree)
