from django.urls import path

from recognition.endpoints import OntologyAsJson, OntologyAsOwl

urlpatterns = [
    path("ontology/", OntologyAsJson.as_view(), name="api-ontology"),
    path("ontology/owl/", OntologyAsOwl.as_view(), name="api-ontology-owl"),
]
