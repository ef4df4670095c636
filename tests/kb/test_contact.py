"""Wikimedia's rate limits, and the contact that raises them."""

import io
import time
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from django.utils.http import http_date
from playwright.sync_api import expect

from core.jobs import enqueue
from core.models import Job
from kb.models import Article, Image
from tests.pictures import picture_bytes

CONTACT = "ops@ships.example"
PROSE = "A ferry is a vessel that carries people across a river or a strait."


def last_agent(wiki):
    return wiki.requests[-1][2]["User-Agent"]


def test_without_a_contact_the_job_waits_says_why_and_goes_on_once_it_has_one(
    wiki, run_once, client, admin
):
    wiki.photos = {"Ferry.jpg": (picture_bytes(), {"LicenseShortName": "CC0"})}
    job = enqueue("crawl_images")
    while not run_once(job).error:
        assert job.status == "waiting"
    assert (job.status, job.done) == ("waiting", 10)
    assert "429" in job.error and "e-mail address or URL" in job.error
    client.force_login(admin)
    client.post("/start/fetch/", {"contact": CONTACT})
    client.post("/start/fetch/", {"contact": "", "initial-contact": ""})  # From a stale page.
    assert Job.objects.filter(name="crawl_images").count() == 1
    while run_once(job).status == "waiting":
        assert not job.error
    assert job.status == "done" and f"; {CONTACT})" in last_agent(wiki)


@pytest.mark.parametrize(("header", "seconds"), [("39", 39), ("date", 300), ("", 60)])
def test_the_job_waits_as_long_as_retry_after_says(wiki, run_once, header, seconds):
    before = timezone.now()
    wiki.mishaps = [
        (429, {"Retry-After": header.replace("date", http_date(time.time() + 300))}, b"")
    ]
    start = run_once(enqueue("fetch_articles")).run_after - timedelta(seconds=seconds)
    assert before - timedelta(seconds=1) <= start <= timezone.now()


def test_the_api_takes_the_contact(wiki, api, admin, run_jobs):
    path = "/api/v1/articles/fetch/"
    assert api(admin).post(path, {"contact": "ops"}).status_code == 400
    assert api(admin).post(path, {"contact": CONTACT}).status_code == 202
    assert api(admin).post(path).status_code == 202
    run_jobs("fetch_articles")
    assert CONTACT in last_agent(wiki)


def test_a_command_names_the_option_and_remembers_the_contact(wiki, capsys):
    call_command("fetch_articles", "ferry")
    assert "--contact" in capsys.readouterr().err
    call_command("fetch_articles", "ferry", contact=CONTACT)
    wiki.photos = {"Ferry.jpg": (picture_bytes(), {"LicenseShortName": "CC0"})}
    call_command("crawl_images", "ferry")
    assert "--contact" not in capsys.readouterr().err
    assert CONTACT in last_agent(wiki) and CONTACT in last_agent(wiki.files)


def test_a_command_asks_at_a_terminal(wiki, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal(f"{CONTACT}\n"))
    monkeypatch.setattr("sys.stderr", Terminal())
    call_command("fetch_articles", "ferry")
    assert CONTACT in last_agent(wiki)


@pytest.mark.parametrize(
    "text", ["the harbour office", "ships.example", "a@b.example\0", "a" * 201]
)
def test_what_is_no_address_is_refused_before_anything_is_sent(wiki, text):
    with pytest.raises(CommandError, match="The contact"):
        call_command("fetch_articles", "ferry", contact=text)
    assert not wiki.requests and not Job.objects.exists()


def test_the_contact_stays_text_in_the_header(wiki, settings):
    settings.CONTACT = f"Färö (port) <{CONTACT}>\r\nX-Extra: 1"
    call_command("fetch_articles", "ferry")
    assert f"; F%C3%A4r%C3%B6 %28port%29 <{CONTACT}>%0D%0AX-Extra: 1)" in last_agent(wiki)
    assert "X-Extra" not in wiki.requests[-1][2]


def test_the_types_page_asks_only_while_no_contact_is_known(wiki, client, admin):
    client.force_login(admin)
    path = "/tagset/fetch-articles/"
    assert b"Your e-mail address" in client.post(path, follow=True).content
    assert not Job.objects.exists()
    job_page = client.post(path, {"contact": CONTACT}).url
    assert client.post(path).url == job_page == f"/jobs/{Job.objects.get().id}/"
    assert CONTACT.encode() in client.get("/start/").content


def test_the_first_page_asks_for_the_contact_and_fetches_articles_and_photos(
    wiki, sign_in, admin, run_jobs
):
    wiki.articles = {"Ferry": PROSE}
    wiki.photos = {"Ferry.jpg": (picture_bytes(), {"LicenseShortName": "CC0"})}
    page = sign_in(admin, "/")
    expect(page.get_by_role("link", name="Upload photos")).to_be_visible()
    field = page.get_by_label("Your e-mail address or website")
    field.fill("ops")
    field.press("Enter")
    expect(page.get_by_text("The contact must be an e-mail address")).to_be_visible()
    field.fill(CONTACT)
    page.get_by_role("button", name="Fetch articles and photos").click()
    expect(page.locator(".badge.waiting")).to_have_count(2)
    expect(field).to_have_value(CONTACT)
    run_jobs("fetch_articles", "crawl_images")
    expect(page.locator(".badge.done")).to_have_count(2)
    assert (Article.objects.count(), Image.objects.count()) == (1, 1)
