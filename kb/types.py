"""Read the tagset, find a type by any of its names, and change types."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import asdict

from django.conf import settings
from django.db import transaction
from django.db.models import ProtectedError
from django.utils.text import capfirst, slugify

from core.errors import InputError
from core.jobs import enqueue, request_training
from kb.models import Article, ShipType
from kb.tree import TypeNode, TypeTree, default_tree, name_key


def load_tree() -> TypeTree:
    """The stored tagset, in one query."""
    rows = ShipType.objects.order_by("id").values_list(
        "slug", "label", "parent__slug", "synonyms", "definition",
        "wordnet_id", "wikipedia_title", "is_condition", "id",
    )  # fmt: skip
    return TypeTree(TypeNode(*row) for row in rows)


@transaction.atomic
def install_default_tagset() -> None:
    if ShipType.objects.exists():
        return
    stored: dict[str, ShipType] = {}
    for node in default_tree():
        fields = asdict(node) | {"id": None, "parent": stored.get(node.parent or "")}
        stored[node.slug] = ShipType.objects.create(**fields)


def _singulars(key: str) -> list[str]:
    endings = (("s", ""), ("es", ""), ("ies", "y"))
    return [key.removesuffix(plural) + single for plural, single in endings if key.endswith(plural)]


class UnknownTypes(InputError):
    """The same input will do once the tagset knows these names."""


class TypeNames:
    """Finds a type by slug, label, ImageNet id or synonym, in any case, or in the plural."""

    def __init__(self) -> None:
        self._types: dict[str, ShipType] = {}
        stored = list(ShipType.objects.order_by("-id"))
        # Later names win, so that no synonym hides another type's label or slug.
        self._learn((synonym, t) for t in stored for synonym in t.synonyms)
        self._learn((name, t) for t in stored for name in (t.wordnet_id, t.label))
        self._learn((t.slug, t) for t in stored)

    def _learn(self, names: Iterable[tuple[str, ShipType]]) -> None:
        self._types.update((name_key(name), t) for name, t in names if name_key(name))

    def find(self, name: str) -> ShipType | None:
        key = name_key(name)
        return next((self._types[k] for k in (key, *_singulars(key)) if k in self._types), None)

    def resolve(self, names: Iterable[str], create: bool = False) -> dict[str, ShipType]:
        """The type of each name. Unknown names are all refused at once, or else created."""
        names = sorted(set(names))
        unknown = [name for name in names if self.find(name) is None]
        if unknown and not create:
            listed = ", ".join(map(self._with_suggestion, unknown[:10]))
            more = f" and {len(unknown) - 10} more" if len(unknown) > 10 else ""
            raise UnknownTypes(
                f"No type is called {listed}{more}. Correct the names, add them as synonyms, "
                "or have an admin's import create the types (--create-types)."
            )
        with transaction.atomic():
            return {name: self.find(name) or self._create(name) for name in names}

    def _with_suggestion(self, name: str) -> str:
        near = difflib.get_close_matches(name_key(name), self._types, n=1, cutoff=0.75)
        return f"'{name}' (did you mean {self._types[near[0]].slug}?)" if near else f"'{name}'"

    def _create(self, name: str) -> ShipType:
        if re.fullmatch(r"n\d{8}", name):
            from kb import wordnet

            ship_type = wordnet.type_for_id(name)
        else:
            label = " ".join(re.sub(r"[_-]", " ", name).split())
            if not name_key(label) or len(label) > 80:
                raise InputError(f"'{name[:100]}' cannot be the name of a type.")
            label = capfirst(label)
            ship_type = ShipType(label=label, wikipedia_title=label)
        save_type(ship_type)
        self._learn([(name, ship_type)])
        return ship_type


def _free_slug(label: str, taken: set[str]) -> str:
    stem = slugify(label)[:70].strip("-_") or "type"
    candidates = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(slug for slug in candidates if slug not in taken)


@transaction.atomic
def save_type(ship_type: ShipType) -> None:
    """Add or change a type. Votes point at its key, so a rename or a move keeps them."""
    # Two moves at once could each be valid alone and together make a loop.
    before = {t.id: t for t in ShipType.objects.select_for_update().order_by("id")}
    taken = {other.slug for other in before.values() if other.id != ship_type.id}
    ship_type.slug = ship_type.slug or _free_slug(ship_type.label, taken)
    ship_type.parent = before.get(ship_type.parent_id or 0)
    ship_type.full_clean()
    old = before.get(ship_type.id)
    is_retitled = ship_type.wikipedia_title != (old.wikipedia_title if old else "")
    if is_retitled or ship_type.article_id is None:
        ship_type.article_id = ArticleTitles().best_for(ship_type)
    ship_type.save()
    if is_retitled and ship_type.wikipedia_title and _articles_were_fetched():
        enqueue("fetch_articles", {"slugs": [ship_type.slug]})
    request_training()


@transaction.atomic
def delete_type(ship_type: ShipType) -> None:
    try:
        ship_type.delete()
    except ProtectedError as error:
        users = sorted({str(row._meta.verbose_name_plural) for row in error.protected_objects})
        raise InputError(
            f"{ship_type} is still in use ({', '.join(users)}). Merge it into another type instead."
        ) from None
    request_training()


class ArticleTitles:
    """Finds the stored article that is about a type."""

    def __init__(self) -> None:
        self._ids = {
            name_key(title): id for id, title in Article.objects.values_list("id", "title")
        }

    def best_for(self, ship_type: ShipType) -> int | None:
        names = (ship_type.wikipedia_title, ship_type.label, *ship_type.synonyms)
        return next((self._ids[key] for key in map(name_key, names) if key in self._ids), None)


def _articles_were_fetched() -> bool:
    """Nothing goes to Wikipedia until an admin has asked for it once."""
    return not settings.OFFLINE and Article.objects.exclude(revision=None).exists()
