from django.urls import path, re_path

from kb.files import ImageFile
from kb.pages import home

urlpatterns = [
    path("", home.home, name="home"),
    path("start/", home.start, name="start"),
    path("start/fetch/", home.fetch_starter_set, name="fetch-starter-set"),
    path("images/", home.start, name="images"),
    path("images/upload/", home.start, name="upload"),
    path("types/", home.start, name="types"),
    re_path(
        r"^files/(?P<sha256>[0-9a-f]{64})/(?P<kind>original|picture|thumbnail)$",
        ImageFile.as_view(),
        name="image-file",
    ),
]
