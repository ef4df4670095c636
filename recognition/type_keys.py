"""People write a type's slug in the ontology. What is stored is the type's permanent key."""

from collections.abc import Callable
from dataclasses import replace

from learning.recognition import fuzzy
from learning.recognition.ontology import MISSING, TYPE, Ontology
from learning.tree import TypeNode, TypeTree


def with_keys(shown: Ontology, tree: TypeTree) -> Ontology:
    """A checked ontology in the form in which it is stored."""
    keys = {name: tree[slug].keys[0] for name, slug in shown.type_names(tree.slugs).items()}

    def stored_name(name: str) -> str:
        return TYPE + keys.get(name, name.removeprefix(MISSING))

    types = {tree[slug].keys[0]: stated for slug, stated in shown.types.items()}
    return replace(_renamed(shown, stored_name), types=types)


def with_slugs(stored: Ontology, tree: TypeTree) -> Ontology:
    """A stored or default ontology in today's slugs. A merged type has become its heir."""

    def shown_name(name: str) -> str:
        key = name.removeprefix(TYPE)
        if key not in tree.by_key:
            return MISSING + key
        slug = tree.by_key[key].slug.lower()
        return TYPE + slug if slug in stored.own_names else slug

    by_key = {key.lower(): stated for key, stated in stored.types.items()}
    types = {
        node.slug: by_key[key]
        for node in tree
        for key in reversed(_own_keys(node))  # So that the first with properties wins.
        if key in by_key
    }
    return replace(_renamed(stored, shown_name), types=types)


def _own_keys(node: TypeNode) -> list[str]:
    """A destroyer keeps its length when aircraft carriers are merged into it."""
    keys = list(node.keys)
    return keys[: keys.index(node.default.slug) + 1] if node.default else keys


def _renamed(ontology: Ontology, type_name: Callable[[str], str]) -> Ontology:
    def rewritten(text: str) -> str:
        return fuzzy.renamed(text, lambda n: n if n in ontology.own_names else type_name(n))

    return replace(
        ontology,
        classes=[replace(c, definition=rewritten(c.definition)) for c in ontology.classes],
        rules=[replace(rule, when=rewritten(rule.when)) for rule in ontology.rules],
    )
