from django.apps import AppConfig

from core.navigation import Entry


class TaggingConfig(AppConfig):
    name = "tagging"
    navigation = [
        Entry("Tag", "tag", "annotator", order=20),
        Entry("Votes and review", "tagging-dashboard", "admin", order=61, menu="Manage"),
    ]
