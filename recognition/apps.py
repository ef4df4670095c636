from django.apps import AppConfig

from core.web.navigation import MenuEntry


class RecognitionConfig(AppConfig):
    name = "recognition"
    navigation = [MenuEntry("Ontology", "ontology", "admin", order=64, menu="Manage")]
