from django.urls import path

from core.api import Router
from retrieval_api.endpoints.classifications import Classifications, ClassificationTable
from retrieval_api.endpoints.models import Models
from retrieval_api.endpoints.search import Search, SearchAsCsv
from retrieval_api.keywords.endpoints import Annotate
from retrieval_api.recognition.endpoints import OntologyAsJson, OntologyAsOwl, Recognize
from retrieval_api.reranking.endpoints import ReferenceClasses

urlpatterns = [
    path("search/", Search.as_view(), name="api-search"),
    path("search/csv/", SearchAsCsv.as_view(), name="api-search-csv"),
    path("classifications/", Classifications.as_view(), name="api-classifications"),
    path("classifications/<int:job_id>/", ClassificationTable.as_view(), name="api-classification"),
    path("annotate/", Annotate.as_view(), name="api-annotate"),
    path("reference-classes/", ReferenceClasses.as_view(), name="api-reference-classes"),
    path("recognize/", Recognize.as_view(), name="api-recognize"),
    path("ontology/", OntologyAsJson.as_view(), name="api-ontology"),
    path("ontology/owl/", OntologyAsOwl.as_view(), name="api-ontology-owl"),
    *Router(models=Models).urls,
]
