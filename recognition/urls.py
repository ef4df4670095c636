from django.urls import path

from recognition import pages

urlpatterns = [
    path("ontology/", pages.overview, name="ontology"),
    path("ontology/types/<slug:slug>/", pages.edit_type, name="ontology-type"),
    path("ontology/restore/", pages.restore, name="restore-ontology"),
    path("ontology/restore/<int:id>/", pages.restore, name="restore-ontology"),
    path("images/<int:id>/kind/", pages.vote_kind, name="vote-kind"),
]
for part in pages.NOUNS:
    entry = f"ontology/{part}/<slug:name>/"
    urlpatterns += [
        path(f"ontology/{part}/", pages.edit, {"part": part}, name="ontology-entry"),
        path(entry, pages.edit, {"part": part}, name="ontology-entry"),
        path(f"{entry}delete/", pages.delete, {"part": part}, name="delete-ontology-entry"),
    ]
