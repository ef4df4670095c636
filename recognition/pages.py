"""See and edit the ontology, and correct what an image was recognised as."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core.accounts.access import role_required, signed_in
from core.errors import InputError
from core.models import Role
from core.web.stale_views import refuse_if_changed, version_of
from kb.models import Image, ShipType
from kb.pages.types import lock_for_post
from kb.types.tagset import load_tree
from learning.recognition.ontology import VESSEL, Ontology, default_ontology
from learning.recognition.reasoning import Reasoner, properties_of
from recognition.forms import FORMS, TypeLengthForm
from recognition.models import OntologyRevision
from recognition.revisions import current_ontology, revising, stored_ontology
from recognition.type_keys import with_slugs
from tagging import casting
from tagging.models import Verdict

NOUNS = {"kinds": "kind", "classes": "class", "rules": "rule"}
LISTED_REVISIONS = 10


@role_required(Role.ANALYST)
def overview(request: HttpRequest) -> HttpResponse:
    version, tree = version_of(_latest_revision()), load_tree()
    ontology = with_slugs(stored_ontology(), tree)
    reasoner = Reasoner(ontology, tree)
    kinds = [
        {"name": kind.name, "label": kind.name, "answer": reasoner.of_concept(position)}
        | vars(kind)
        for position, kind in enumerate(ontology.kinds, len(tree))
    ]
    types = [
        {"name": node.slug, "label": node.label, "depth": min(depth, 3)}
        | {"answer": reasoner.of_concept(tree.position[node.slug])}
        | properties_of(ontology, tree, node.slug)
        for depth, node in tree.outline()
    ]
    revisions = OntologyRevision.objects.defer("document").select_related("user").order_by("-id")
    context = {"ontology": ontology, "kinds": kinds, "types": types, "version": version}
    return render(
        request, "recognition/ontology.html", context | {"revisions": revisions[:LISTED_REVISIONS]}
    )


@role_required(Role.ADMIN)
def edit(request: HttpRequest, part: str, name: str | None = None) -> HttpResponse:
    with lock_for_post(request):
        entries = asdict(current_ontology())[part]
        index = _index_of(entries, name) if name else len(entries)
        form = FORMS[part](request.POST or None, initial=entries[index] if name else {})
        if part != "kinds":
            form.fields["position"] = forms.IntegerField(
                min_value=1,
                required=False,
                help_text=f"The {part} are read in order. Blank: it stays number {index + 1}.",
            )
        if form.is_valid():
            entry = dict(form.cleaned_data)
            position = entry.pop("position", None) or index + 1
            note = f"Saved the {NOUNS[part]} {entry['name']}"
            try:
                with revising(signed_in(request), note) as document:
                    if name:
                        del document[part][index]
                    document[part].insert(min(position - 1, len(entries)), entry)
            except InputError as error:
                form.add_error(None, str(error))
            else:
                return _done(request, note)
    title = f"Edit the {NOUNS[part]} {name}" if name else f"New {NOUNS[part]}"
    context = {"form": form, "title": title, "part": part, "name": name}
    return render(request, "recognition/entry.html", context)


@role_required(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, part: str, name: str) -> HttpResponse:
    note = f"Deleted the {NOUNS[part]} {name}"
    with revising(signed_in(request), note) as document:
        entry = document[part].pop(_index_of(document[part], name))
        shown = {field.name: field.value() for field in FORMS[part](initial=entry).visible_fields()}
        refuse_if_changed(request.POST, shown, f"Somebody has just changed the {NOUNS[part]}.")
    return _done(request, note)


@role_required(Role.ADMIN)
def edit_type(request: HttpRequest, slug: str) -> HttpResponse:
    with lock_for_post(request):
        ship_type = get_object_or_404(ShipType, slug=slug)
        form = TypeLengthForm(request.POST or None, initial=current_ontology().types.get(slug))
        if form.is_valid():
            note = f"Saved the type {slug}"
            with revising(signed_in(request), note) as document:
                document["types"][slug] = form.cleaned_data
            return _done(request, note)
    context = {"title": ship_type.label, "introduction": "A blank is taken from the parent."}
    return render(request, "recognition/entry.html", context | {"form": form})


@role_required(Role.ADMIN)
@require_POST
def restore(request: HttpRequest, id: int | None = None) -> HttpResponse:
    old = default_ontology()
    if id is not None:
        old = Ontology.of(get_object_or_404(OntologyRevision, id=id).document)
    note = f"Restored revision {id}" if id else "Restored the default"
    with revising(signed_in(request), note) as document:
        refuse_if_changed(
            request.POST, _latest_revision(), "Somebody has just changed the ontology."
        )
        document.update(asdict(with_slugs(old, load_tree())))
    return _done(request, note)


@role_required(Role.ANALYST)
@require_POST
def vote_kind(request: HttpRequest, id: int) -> HttpResponse:
    image, kind = get_object_or_404(Image, id=id), request.POST.get("kind", "")
    if kind == VESSEL or kind not in current_ontology().kind:
        raise InputError("Choose a kind other than vessel. A vessel is voted on by its type.")
    casting.cast(signed_in(request), image.id, verdict=Verdict.NOT_A_SHIP, terms=[kind])
    messages.success(request, f"You voted '{kind}, not a ship'. The next model learns from it.")
    return redirect(image)


def _latest_revision() -> dict[str, int | None]:
    return OntologyRevision.objects.aggregate(revision=Max("id"))


def _index_of(entries: list[dict[str, Any]], name: str) -> int:
    names = [entry["name"] for entry in entries]
    if name not in names:
        raise Http404(f"The ontology has no '{name}'.")
    return names.index(name)


def _done(request: HttpRequest, note: str) -> HttpResponse:
    messages.success(request, f"{note}.")
    return redirect("ontology")
