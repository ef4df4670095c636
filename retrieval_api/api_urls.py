from django.urls import path

from core.api import Router
from retrieval_api.endpoints.classifications import Classifications, ClassificationTable
from retrieval_api.endpoints.models import Models
from retrieval_api.endpoints.search import Search, SearchAsCsv

urlpatterns = [
    path("search/", Search.as_view(), name="api-search"),
    path("search/csv/", SearchAsCsv.as_view(), name="api-search-csv"),
    path("classifications/", Classifications.as_view(), name="api-classifications"),
    path("classifications/<int:job_id>/", ClassificationTable.as_view(), name="api-classification"),
    *Router(models=Models).urls,
]
