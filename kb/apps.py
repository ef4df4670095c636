from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate

from core.web.navigation import MenuEntry


class KbConfig(AppConfig):
    name = "kb"
    navigation = [
        MenuEntry("Images", "images", "annotator", order=30),
        MenuEntry("Types", "types", "annotator", order=35),
    ]

    def ready(self) -> None:
        post_migrate.connect(_install_tagset, sender=self)


def _install_tagset(**_: Any) -> None:
    from kb.types.tagset import install_default_tagset

    install_default_tagset()
