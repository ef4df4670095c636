from django.apps import AppConfig
from django.db.models.signals import pre_delete

from core.web.navigation import MenuEntry


class TaggingConfig(AppConfig):
    name = "tagging"
    navigation = [
        MenuEntry("Tag", "tag", "annotator", order=20),
        MenuEntry("Votes and review", "tagging-dashboard", "admin", order=61, menu="Manage"),
    ]

    def ready(self) -> None:
        from tagging.review.duplicates import compare_copies_again

        pre_delete.connect(compare_copies_again, "kb.Image")
