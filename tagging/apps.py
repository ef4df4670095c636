from django.apps import AppConfig
from django.db.models.signals import pre_delete

from core.navigation import Entry


class TaggingConfig(AppConfig):
    name = "tagging"
    navigation = [
        Entry("Tag", "tag", "annotator", order=20),
        Entry("Votes and review", "tagging-dashboard", "admin", order=61, menu="Manage"),
    ]

    def ready(self) -> None:
        from tagging.duplicates import compare_copies_again

        pre_delete.connect(compare_copies_again, "kb.Image")
