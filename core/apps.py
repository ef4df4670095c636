from django.apps import AppConfig

from core.navigation import Entry


class CoreConfig(AppConfig):
    name = "core"
    navigation = [
        Entry("Users", "users", "admin", order=80, menu="Manage"),
        Entry("Jobs", "jobs", "admin", order=90, menu="Manage"),
    ]
