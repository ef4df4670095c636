from django.apps import AppConfig

from core.web.navigation import MenuEntry


class RetrievalApiConfig(AppConfig):
    name = "retrieval_api"
    navigation = [
        MenuEntry("Search", "search", "analyst", order=10),
        MenuEntry("Models", "models", "admin", order=63, menu="Manage"),
    ]
