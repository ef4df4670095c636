from django.apps import AppConfig
from django.db.backends.signals import connection_created

from core import timeouts
from core.navigation import Entry


class CoreConfig(AppConfig):
    name = "core"
    navigation = [
        Entry("Users", "users", "admin", order=80, menu="Manage"),
        Entry("Jobs", "jobs", "admin", order=90, menu="Manage"),
    ]

    def ready(self) -> None:
        connection_created.connect(timeouts.apply_defaults)
