"""Behind a reverse proxy, set right and set wrong."""

import runpy
from urllib.parse import urlsplit

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from tools.harness.folders import ROOT

PUBLIC = "https://ships.example"
INNER = {"Host": "127.0.0.1:8000"}
TLS = {"X-Forwarded-Proto": "https"}


@pytest.fixture
def configure(db, settings, monkeypatch):
    """`configure(SHIPSIGHT_URL=...)` applies the security settings that these variables give."""

    def apply(**environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        for name, value in runpy.run_path(str(ROOT / "shipsight" / "settings.py")).items():
            if name.startswith(("PUBLIC_URL", "ALLOWED_HOSTS", "SECURE_", "CSRF_", "SESSION_")):
                setattr(settings, name, value)

    return apply


def send_login(headers, origin):
    client = Client(enforce_csrf_checks=True, headers=headers)
    token = client.get("/login/").cookies["csrftoken"].value
    return client.post("/login/", {"csrfmiddlewaretoken": token}, headers={"Origin": origin})


@pytest.mark.parametrize(
    ("url", "headers"),
    [
        (PUBLIC, INNER | TLS),
        (PUBLIC, {"Host": "web:8000", "X-Forwarded-Host": "ships.example"} | TLS),
        (f"{PUBLIC}:8443", {"Host": "ships.example"} | TLS),
        ("http://ships.example", INNER),
        ("", INNER | TLS | {"X-Forwarded-Host": "ships.example"}),
    ],
)
def test_links_use_the_public_address(configure, api, admin, url, headers):
    configure(SHIPSIGHT_URL=url)
    client = api(admin)
    following = client.get("/api/v1/types/?limit=1", headers=headers).json()["next"]
    assert following.startswith(f"{url or PUBLIC}/api/v1/types/?")
    user = client.post("/api/v1/users/", {"username": "new", "role": "analyst"}, headers=headers)
    assert f'"{url or PUBLIC}/join/' in user.text


@pytest.mark.parametrize("host", ["ships.example", "127.0.0.1:8000"])
@pytest.mark.parametrize("url", ["", "http://ships.example"])
def test_a_form_from_behind_tls_names_the_setting_that_is_missing_or_wrong(configure, host, url):
    configure(SHIPSIGHT_URL=url)
    reply = send_login({"Host": host, "Sec-Fetch-Site": "same-origin"} | TLS, PUBLIC)
    assert reply.status_code == 403 and f"SHIPSIGHT_URL={PUBLIC}" in reply.text


def test_a_form_from_another_site_is_refused_and_its_address_is_not_suggested(configure):
    configure(SHIPSIGHT_URL=PUBLIC)
    reply = send_login(INNER | TLS | {"Sec-Fetch-Site": "cross-site"}, "https://other.example")
    assert reply.status_code == 403 and "SHIPSIGHT_URL" not in reply.text


@pytest.mark.parametrize(
    ("url", "headers", "origin"),
    [(PUBLIC, INNER | TLS, PUBLIC), ("http://ships.example", INNER, "http://127.0.0.1:8000")],
)
def test_forms_work_through_the_proxy_and_on_the_inner_address(configure, url, headers, origin):
    configure(SHIPSIGHT_URL=url)
    assert send_login(headers, origin).status_code == 200


def test_a_missing_protocol_header_is_named_and_health_checks_need_none(configure, client):
    configure(SHIPSIGHT_URL=PUBLIC)
    reply = client.get("/login/", headers={"Host": "ships.example"})
    assert reply.status_code == 400
    assert "no X-Forwarded-Proto" in reply.text and "SHIPSIGHT_URL" in reply.text
    assert client.get("/healthz", headers=INNER).status_code in (200, 503)


def test_plain_http_is_redirected_but_a_loop_ends_in_the_cause(configure, client):
    configure(SHIPSIGHT_URL=PUBLIC)
    plain = INNER | {"X-Forwarded-Proto": "http"}
    reply = client.get("/login/?next=/", headers=plain)
    assert (reply.status_code, reply["Location"]) == (301, f"{PUBLIC}/login/?next=/")
    again = client.get(urlsplit(reply["Location"]).path, headers=plain)
    assert again.status_code == 400 and "X-Forwarded-Proto: https" in again.text


def test_another_host_is_refused_by_name(configure, client):
    configure(SHIPSIGHT_URL=PUBLIC)
    reply = client.get("/login/", headers={"Host": "web:8000"} | TLS)
    assert reply.status_code == 400
    assert "web:8000" in reply.text and "SHIPSIGHT_URL" in reply.text


@pytest.mark.parametrize(
    ("scope", "more"),
    [("", ""), ("subdomains", "; includeSubDomains"), ("preload", "; includeSubDomains; preload")],
)
def test_hsts_covers_this_host_alone_unless_its_owner_asks_for_more(configure, client, scope, more):
    configure(SHIPSIGHT_URL=PUBLIC, SHIPSIGHT_HSTS=scope)
    reply = client.get("/login/", headers=INNER | TLS)
    assert reply["Strict-Transport-Security"] == f"max-age=31536000{more}"


def test_a_file_host_without_a_scheme_stops_the_start(configure):
    with pytest.raises(ImproperlyConfigured, match="SHIPSIGHT_COMMONS_FILES must start with"):
        configure(SHIPSIGHT_COMMONS_FILES="https://files.example, thumbs.example")
