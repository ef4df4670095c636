import json
from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from core.jobs import enqueue
from core.jobs.queue import cancel
from core.models import Job
from kb.models import Article, ShipType
from kb.types.tagset import save_type
from tools.harness.installation import free_port

PROSE = "A ferry is a vessel that carries people across a river or a strait."


def ferry():
    return ShipType.objects.get(slug="ferry")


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
def test_an_outage_keeps_good_text_and_the_job_resumes_where_it_stopped(wiki, mishap, run_once):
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


def test_an_unreachable_server_is_tried_again(wiki, settings, run_once):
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
def test_offline_sends_nothing(wiki, settings, command, run_once):
    settings.OFFLINE = True
    with pytest.raises(CommandError, match="SHIPSIGHT_OFFLINE"):
        call_command(command)
    assert run_once(enqueue(command)).status == "failed"
    assert not wiki.requests


@pytest.mark.parametrize(
    ("label", "title"),
    [("Xebec", "Xebec"), ("Pilot Launch", "Pilot launch"), ("Lighter", "Lighter (boat)")],
)
def test_a_type_without_a_title_gets_the_article_on_the_vessel_of_its_label(wiki, label, title):
    wiki.articles = {"Lighter": "A lighter is a portable device that makes a flame.", title: PROSE}
    save_type(ship_type := ShipType(label=label))
    assert call_command("fetch_articles", ship_type.slug) == "Fetched: 1"
    assert ShipType.objects.get(label=label).article.title == title


def test_a_label_that_means_something_else_is_reported_and_not_linked(wiki, capsys):
    wiki.articles = {"Smack": "A smack is a sharp slap, which may end a friendship."}
    save_type(ShipType(label="Smack"))
    assert call_command("fetch_articles", "smack") == "Fetched: 0"
    assert "Smack: No article on a vessel is called 'Smack'" in capsys.readouterr().err
    assert not Article.objects.exists()


def test_a_new_title_replaces_the_article_only_once_it_is_found(wiki, run_jobs):
    wiki.redirects["Ferry"] = "Ferries of the world"
    wiki.articles = {"Ferries of the world": PROSE, "Train ferry": PROSE}
    call_command("fetch_articles", "ferry")

    def retitle(title):
        ship_type = ferry()
        ship_type.wikipedia_title = title
        save_type(ship_type)
        return run_jobs("fetch_articles")[0].result["problems"]

    assert retitle("Train fery") == [
        "Ferry: 'Train fery' does not exist. It keeps the article 'Ferries of the world'."
    ]
    assert ferry().article.title == "Ferries of the world"
    assert retitle("Train ferry") == []
    assert ferry().article.title == "Train ferry"


def test_cancel_stops_the_fetch_and_the_job_says_how_many_articles_are_in(
    wiki, transactional_db, run_once
):
    wiki.articles = dict.fromkeys(ShipType.objects.values_list("wikipedia_title", flat=True), PROSE)
    job = enqueue("fetch_articles")
    wiki.mishaps = [None, None, lambda: cancel(job) or connection.close()]
    assert (run_once(job).status, job.result["fetched"]) == ("cancelled", 2)
    assert (Article.objects.count(), len(wiki.requests)) == (2, 3)
