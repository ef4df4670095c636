from django.apps import AppConfig

from core.navigation import Entry


class SurveillanceConfig(AppConfig):
    name = "surveillance"
    navigation = [Entry("Surveillance", "alerts", "analyst", order=50)]
