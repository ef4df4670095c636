import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from playwright.sync_api import expect

from core.jobs import enqueue
from core.jobs.runner import run_job
from core.models import Job
from kb.models import Article, Image, ShipType
from tests.installation import free_port
from tests.kb.mediawiki import MediaWiki
from tests.pictures import picture_bytes

PROSE = "A ferry is a vessel that carries people across a river or a strait."
CREDIT = {"Artist": '<a href="//x">A. &amp; B.</a>', "LicenseShortName": "CC BY-SA 4.0"}


def ferry():
    return ShipType.objects.get(slug="ferry")


def run_once(job):
    Job.objects.filter(id=job.id).update(run_after=timezone.now())
    run_job(job.id)
    job.refresh_from_db()
    return job


def test_an_article_is_cleaned_and_keeps_its_revision(wiki):
    wiki.articles["Ferry"] = f"{PROSE}\n\n\n== References ==\nA long book about ferries, in print."
    assert call_command("fetch_articles", "ferry") == "Fetched: 1"
    assert ferry().text == PROSE
    assert ferry().article.permanent_url == "https://en.wikipedia.org/wiki/Ferry?oldid=1234"
    [(_, _, headers)] = wiki.requests
    assert headers["User-Agent"].startswith("Shipsight/")
    assert Job.objects.filter(name="train").exists()


def test_a_redirect_is_followed(wiki):
    wiki.redirects["Ferry"], wiki.articles["Ferryboat"] = "Ferryboat", PROSE
    call_command("fetch_articles", "ferry")
    assert ferry().article.title == "Ferryboat"


def test_a_disambiguation_page_leads_to_the_vessel_or_to_nothing(wiki, capsys):
    wiki.articles["Ferry"] = "Ferry may refer to any of the following many things:"
    wiki.disambiguations.add("Ferry")
    call_command("fetch_articles", "ferry")
    assert "disambiguation" in capsys.readouterr().err
    assert ferry().text == ferry().definition
    wiki.articles["Ferry (boat)"] = PROSE
    call_command("fetch_articles", "ferry")
    assert ferry().text == PROSE


def test_recorded_replies_are_understood(wiki, shared, capsys):
    lines = (shared / "mediawiki_api_replies" / "replies.jsonl").read_text().splitlines()
    replies = [json.loads(line)["response"] for line in lines]
    area = next(r for r in replies if "quantity that expresses" in json.dumps(r))
    error = next(r for r in replies if "error" in r)
    wiki.mishaps = [(200, {}, json.dumps(reply).encode()) for reply in (area, error)]
    call_command("fetch_articles", "ferry")
    assert ferry().text.startswith("Area is the quantity")
    assert "==" not in ferry().text and "displaystyle" not in ferry().text
    with pytest.raises(CommandError, match="answered: Invalid coordinate"):
        call_command("fetch_articles", "ferry")


@pytest.mark.parametrize(
    "mishap",
    [
        (503, {}, b""),
        (429, {"Retry-After": "999999"}, b""),
        (200, {}, b"<html>a captive portal</html>"),
        (200, {}, b'{"error": {"code": "maxlag", "info": "Waiting for a server"}}'),
    ],
)
def test_an_outage_keeps_good_text_and_the_job_resumes_where_it_stopped(wiki, mishap):
    wiki.articles = {"Cruise ship": PROSE, "Ferry": PROSE}
    call_command("fetch_articles", "ferry")
    wiki.mishaps = [None, mishap]
    job = run_once(enqueue("fetch_articles", {"slugs": ["cruise-ship", "ferry"]}))
    assert job.status == "waiting" and job.error
    assert timezone.now() < job.run_after <= timezone.now() + timedelta(minutes=10)
    assert ferry().text == PROSE
    wiki.requests.clear()
    assert run_once(job).result == {"fetched": 2, "problems": []}
    assert [params["titles"] for _, params, _ in wiki.requests] == ["Ferry"]


def test_an_unreachable_server_is_tried_again(wiki, settings):
    settings.WIKIPEDIA_API = f"http://127.0.0.1:{free_port()}/w/api.php"
    job = run_once(enqueue("fetch_articles"))
    assert job.status == "waiting" and "cannot be reached" in job.error


@pytest.mark.parametrize("later", [{}, {"Ferry": ""}])
def test_a_page_that_is_gone_or_blanked_erases_nothing(wiki, later):
    wiki.articles = {"Ferry": PROSE}
    call_command("fetch_articles", "ferry")
    wiki.articles = later
    assert call_command("fetch_articles", "ferry") == "Fetched: 0"
    assert ferry().text == PROSE


@pytest.mark.parametrize("command", ["fetch_articles", "crawl_images"])
def test_offline_sends_nothing(wiki, settings, command):
    settings.OFFLINE = True
    with pytest.raises(CommandError, match="SHIPSIGHT_OFFLINE"):
        call_command(command)
    assert run_once(enqueue(command)).status == "failed"
    assert not wiki.requests


def test_the_crawl_keeps_credit_passes_over_unlicensed_photos_and_downloads_once(wiki):
    wiki.photos = {
        "Ferry one.jpg": (picture_bytes(1), CREDIT),
        "Ferry unlicensed.jpg": (picture_bytes(2), {"Artist": "C."}),
        "Ferry broken.jpg": (b"no picture", CREDIT),
    }
    assert call_command("crawl_images", "ferry") == "Added: 1"
    image = Image.objects.get()
    assert (image.author, image.licence) == ("A. & B.", "CC BY-SA 4.0")
    assert image.source.endswith("File:Ferry one.jpg")
    assert call_command("crawl_images", "ferry") == "Added: 0"
    assert [path for path, _, _ in wiki.requests].count("/photos/0") == 1


def test_no_reply_or_redirect_leads_the_crawl_to_another_server(wiki, capsys):
    wiki.photos = {"Ferry.jpg": (picture_bytes(), CREDIT)}
    with MediaWiki() as other:
        wiki.mishaps = [None, (302, {"Location": f"{other.url}/photos/0"}, b"")]
        call_command("crawl_images", "ferry")
        wiki.photo_origin = other.url
        call_command("crawl_images", "ferry")
        other.shutdown()
    assert not other.requests and not Image.objects.exists()
    assert capsys.readouterr().err.count("does not fetch from") == 2


def test_one_click_on_the_first_page_fetches_articles_and_photos(wiki, sign_in, admin, run_jobs):
    wiki.articles, wiki.photos = {"Ferry": PROSE}, {"Ferry.jpg": (picture_bytes(), CREDIT)}
    page = sign_in(admin, "/")
    expect(page.get_by_role("link", name="Upload photos")).to_be_visible()
    page.get_by_role("button", name="Fetch articles and photos").click()
    expect(page.locator(".badge.waiting")).to_have_count(2)
    run_jobs("fetch_articles", "crawl_images")
    expect(page.locator(".badge.done")).to_have_count(2)
    assert (Article.objects.count(), Image.objects.count()) == (1, 1)
