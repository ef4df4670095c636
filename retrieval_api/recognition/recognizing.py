"""Recognise an upload or a catalogue image, by the serving model and today's ontology."""

from functools import lru_cache

from kb.tree import TypeTree
from retrieval_api.catalogue import Catalogue
from retrieval_api.recognition.ontology import Ontology
from retrieval_api.recognition.reasoning import Reasoner, Recognition
from retrieval_api.recognition.revisions import current_ontology
from retrieval_api.search import Subject


def recognize(now: Catalogue, photo: Subject) -> Recognition:
    otherwise = now.model.recognizer.shares(photo.embedding)
    reasoner = _reasoner(current_ontology(), now.tree)
    return reasoner.recognize(now.in_current_types(photo.chances), otherwise)


@lru_cache(maxsize=1)
def _reasoner(ontology: Ontology, tree: TypeTree) -> Reasoner:
    return Reasoner(ontology, tree)
