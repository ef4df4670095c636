from base64 import b64encode

import pytest
from botocore.exceptions import EndpointConnectionError
from django.core.files.base import ContentFile
from django.db import OperationalError
from django.test import Client

from tests.pictures import picture_bytes


def test_a_refusal_keeps_the_menus_and_leads_back_only_within_the_site(admin, client):
    client.force_login(admin)
    for came_from, leads_back in (("http://testserver/users/", True), ("javascript:go()", False)):
        reply = client.post(f"/users/{admin.id}/", {"role": "analyst"}, HTTP_REFERER=came_from)
        assert reply.status_code == 400 and "only admin" in reply.text and "Sign out" in reply.text
        assert (came_from in reply.text) == leads_back


def test_a_stale_form_says_what_to_do(db):
    reply = Client(enforce_csrf_checks=True).post("/login/")
    assert reply.status_code == 403 and "Reload it" in reply.text


def test_a_forged_cursor_and_bottomless_json_are_the_callers_fault(api, admin):
    assert (
        api(admin).get("/api/v1/images/", {"cursor": b64encode(b"p=x").decode()}).status_code == 404
    )
    reply = api(admin).post("/api/v1/types/", "[" * 100_000, content_type="application/json")
    assert reply.status_code == 400


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (OperationalError("database or disk is full"), "disk is full"),
        (EndpointConnectionError(endpoint_url="the file store"), "file store"),
    ],
)
def test_a_failure_that_will_pass_is_a_503_with_its_cause(api, admin, monkeypatch, error, cause):
    def fail(*_):
        raise error

    monkeypatch.setattr("core.storage.DurableStorage._save", fail)
    reply = api(admin).post("/api/v1/images/", {"image": ContentFile(picture_bytes(), "a.jpg")})
    assert reply.status_code == 503 and cause in reply.json()["detail"]
