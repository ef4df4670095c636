from django.apps import AppConfig

from core.navigation import Entry


class RetrievalApiConfig(AppConfig):
    name = "retrieval_api"
    navigation = [
        Entry("Search", "search", "analyst", order=10),
        Entry("Models", "models", "admin", order=63, menu="Manage"),
        Entry("Ontology", "ontology", "admin", order=64, menu="Manage"),
    ]
