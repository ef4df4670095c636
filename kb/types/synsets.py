"""Make unsaved types from WordNet's synsets."""

from typing import Any

from django.utils.text import capfirst

from kb.models import ShipType
from learning import wordnet


def type_for_id(wordnet_id: str) -> ShipType:
    """The type for an ImageNet folder, named by WordNet where that is possible."""
    with wordnet.lock:
        if wordnet.reader() and (synsets := wordnet.synsets_of(wordnet_id)):
            return type_for_synset(synsets[0], nearest_type(synsets[0]))
    return ShipType(label=wordnet_id, wordnet_id=wordnet_id)


def type_for_synset(synset: Any, parent: ShipType | None) -> ShipType:
    first, *synonyms = wordnet.lemmas_of(synset)
    label, gloss = capfirst(first), capfirst(synset.definition())
    return ShipType(
        label=label,
        parent=parent,
        synonyms=synonyms,
        definition=f"{gloss[:499]}.",
        wordnet_id=wordnet.imagenet_id(synset),
        wikipedia_title=label,
        is_condition=bool(parent and parent.is_condition),
    )


def nearest_type(synset: Any) -> ShipType | None:
    """The stored type that is the synset's closest hypernym."""
    above = [wordnet.imagenet_id(hypernym) for hypernym in synset.closure(lambda s: s.hypernyms())]
    stored = {t.wordnet_id: t for t in ShipType.objects.filter(wordnet_id__in=above)}
    return next((stored[wordnet_id] for wordnet_id in above if wordnet_id in stored), None)
