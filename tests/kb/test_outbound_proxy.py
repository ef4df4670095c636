"""Fetching through the proxy that the environment names."""

from urllib.parse import urlsplit

import httpx
import pytest
from django.core.management import CommandError, call_command

from core.jobs import enqueue
from tests.kb.mediawiki import Handler, Server
from tests.pictures import picture_bytes


class Tunnel(Handler):
    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.send_error(407)


class Proxy(Server):
    """Forwards plain requests to the stand-ins, and asks for a password for any tunnel."""

    def __init__(self, *targets):
        super().__init__()
        self.RequestHandlerClass = Tunnel
        self.targets = {urlsplit(target.url).netloc: target.url for target in targets}
        self.tunnels = []

    def answer(self, path, params, headers):
        url, agent = self.targets[headers["Host"]] + path, {"User-Agent": headers["User-Agent"]}
        reply = httpx.get(url, params=params, headers=agent, trust_env=False)
        return reply.status_code, {}, reply.content


@pytest.fixture
def proxy(wiki):
    wiki.photos = {"Ferry.jpg": (picture_bytes(), {"LicenseShortName": "CC0"})}
    with Proxy(wiki, wiki.files) as server:
        yield server


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
def test_a_proxy_needs_no_scheme(proxy, monkeypatch, variable):
    monkeypatch.setenv(variable, f"127.0.0.1:{proxy.server_port}")
    assert call_command("crawl_images", "ferry") == "Added: 1"
    assert [path for path, _, _ in proxy.requests] == ["/w/api.php", "/thumb/0/1280px.jpg"]


def test_no_proxy_applies_to_each_origin(wiki, proxy, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", f"127.0.0.1:{wiki.server_port}")
    assert call_command("crawl_images", "ferry") == "Added: 1"
    assert [path for path, _, _ in proxy.requests] == ["/thumb/0/1280px.jpg"]


def test_https_is_tunnelled_and_a_refusal_names_the_proxy_but_not_its_password(
    wiki, proxy, monkeypatch, settings, run_once
):
    settings.WIKIPEDIA_API = f"https://127.0.0.1:{wiki.server_port}/w/api.php"
    monkeypatch.setenv("HTTPS_PROXY", f"me:secret@127.0.0.1:{proxy.server_port}")
    job = run_once(enqueue("fetch_articles"))
    assert proxy.tunnels == [f"127.0.0.1:{wiki.server_port}"]
    assert f"through the proxy {proxy.url}," in job.error and "407" in job.error
    assert "secret" not in job.error


@pytest.mark.parametrize("value", ["ftp://me:secret@127.0.0.1:{}", "127.0.0.1:{}secret"])
def test_an_unusable_proxy_is_named(proxy, monkeypatch, value):
    monkeypatch.setenv("HTTP_PROXY", value.format(proxy.server_port))
    with pytest.raises(CommandError, match="HTTP_PROXY") as refusal:
        call_command("fetch_articles", "ferry")
    assert "secret" not in str(refusal.value)
