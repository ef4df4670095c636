from django.urls import path

from tagging.endpoints import leading, tagging

urlpatterns = [
    path(route, view.as_view(), name=f"api-{name}")
    for route, view, name in [
        ("tagging/next/", tagging.Next, "next"),
        ("tagging/votes/", tagging.Votes, "votes"),
        ("tagging/votes/<int:image_id>/", tagging.OneVote, "vote"),
        ("tagging/grid/", tagging.Grid, "grid"),
        ("tagging/release/", tagging.Release, "release"),
        ("tagging/examples/<slug:slug>/", tagging.ExampleImages, "examples"),
        ("tagging/dashboard/", leading.Dashboard, "dashboard"),
        ("tagging/review/", leading.Review, "review"),
        ("tagging/rulings/<int:image_id>/", leading.OneRuling, "ruling"),
        ("tagging/terms/", leading.Terms, "terms"),
        ("tagging/terms/<int:term_id>/", leading.OneTerm, "term"),
        ("tagging/duplicates/", leading.Duplicates, "duplicates"),
        ("tagging/duplicates/<int:image_id>/", leading.OneDuplicate, "duplicate"),
        ("tagging/import/", leading.Import, "import-votes"),
        ("tagging/export/", leading.Export, "export-votes"),
        ("types/<slug:slug>/merge/", leading.Merge, "merge-type"),
    ]
]
