import re
from urllib.parse import urljoin

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from core.errors import Conflict
from core.models import Job
from tagging.models import Term, Vote
from tagging.review import terms

URL, ONTOLOGY = "/api/v1/recognize/", "/api/v1/ontology/"


@pytest.fixture
def ask(api, analyst):
    def post(data, url=URL):
        upload = {"image": SimpleUploadedFile("a.jpg", data)}
        return api(analyst).post(url, upload, format="multipart").json()

    return post


def test_a_fresh_install_knows_the_kinds_and_agrees_with_search(ask, photo):
    kinds = {"tanker": "vessel", "buoy": "buoy", "dolphin": "animal", "sea": "water"}
    for folder, kind in kinds.items():
        answer = ask(photo(folder, 1))
        assert (answer["kind"], answer["model"]) == (kind, None)
        assert {"long", "short", "hard", "soft", "dangerous"} <= {*answer["memberships"]}
        refused = ask(photo(folder, 1), "/api/v1/search/")["predicted_class"] is None
        assert refused == (kind != "vessel")


def test_votes_teach_a_kind_to_other_photos(
    ask, photo, make_image, api, annotator, train, run_jobs
):
    for number in range(8):
        image = make_image(data=photo("airplane", number))
        vote = {"image": image.id, "verdict": "not-a-ship", "terms": ["Buoys"]}
        assert api(annotator).post("/api/v1/tagging/votes/", vote, format="json").status_code == 200
    assert ask(photo("airplane", 8))["kind"] == "other"
    run_jobs("embed")
    train()
    assert ask(photo("airplane", 8))["kind"] == "buoy"
    assert ask(photo("dolphin", 1))["kind"] == "animal"


def test_saying_what_a_thing_is_instead_proposes_no_type(client, analyst, make_image):
    client.force_login(analyst)
    url = f"/images/{make_image().id}/kind/"
    assert client.post(url, {"kind": "vessel"}).status_code == 400
    assert client.post(url, {"kind": "ice"}).status_code == 302
    assert not terms.by_frequency()
    vote = Vote.objects.get()
    with pytest.raises(Conflict):
        terms.accept(Term.objects.get())
    proposal = {"image": make_image().id, "terms": ["ice"]}
    assert client.post("/api/v1/tagging/votes/", proposal, "application/json").status_code == 200
    assert terms.accept(Term.objects.get()).votes.get() != vote
    vote.refresh_from_db()
    assert (vote.verdict, vote.types.count(), vote.terms.get().text) == ("not-a-ship", 0, "ice")


def test_a_new_rule_holds_at_once_and_a_new_kind_after_training(ask, photo, api, admin, train):
    document = api(admin).get(ONTOLOGY).json()
    rule = {"name": "oil", "when": "cargo-ship and long", "threshold": 0.5, "advice": "Report it."}
    document["rules"].insert(0, rule)
    assert api(admin).put(ONTOLOGY, document, format="json").json() == document
    assert ask(photo("tanker"))["advice"] == "Report it."
    assert not Job.objects.filter(name="train")

    document["kinds"][-1]["looks"].remove("an airplane")
    looks = ["an airliner", "a passenger jet", "an airplane on a runway", "a plane in flight"]
    document["kinds"].append({"name": "plane", "length": 40, "hardness": 1, "looks": looks})
    api(admin).put(ONTOLOGY, document, format="json")
    assert Job.objects.filter(name="train")
    train()
    assert ask(photo("airplane"))["kind"] == "plane"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.pop("rules"), "rules: give a list"),
        (lambda d: d["kinds"].pop(0), "'vessel' must stay"),
        (lambda d: d["kinds"].pop(2), "uses 'buoy'"),
        (lambda d: d["kinds"][2].update(looks=[]), "looks like"),
        (lambda d: d["kinds"][2].update(hardness=2), "kinds[2].hardness"),
        (lambda d: d["kinds"][2].update(length=[1]), "kinds[2].length"),
        (lambda d: d["classes"][0].update(definition="short"), "earlier class"),
        (lambda d: d["classes"][0].update(name="ice"), "is taken"),
        (lambda d: d["rules"][0].update(when="length"), "take a range"),
        (lambda d: d["rules"].append("x"), "give an object"),
        (lambda d: d["types"].update(zeppelin={}), "zeppelin"),
    ],
)
def test_an_ontology_that_makes_no_sense_is_refused_whole(damage, message, api, admin):
    before, document = (api(admin).get(ONTOLOGY).json() for _ in range(2))
    damage(document)
    response = api(admin).put(ONTOLOGY, document, format="json")
    assert (response.status_code, message in response.text) == (400, True)
    assert api(admin).get(ONTOLOGY).json() == before


def test_an_admin_edits_restores_and_exports_in_the_browser(sign_in, admin):
    page = sign_in(admin, "/ontology/")
    page.get_by_role("link", name="New rule").click()
    for label, text in (("Name", "cold"), ("When", "icee"), ("Advice", "<b>Turn back</b>")):
        page.get_by_label(label).fill(text)
    page.get_by_label("Position").fill("1")
    page.get_by_role("button", name="Save").click()
    assert "uses 'icee'" in page.get_by_role("alert").inner_text()
    page.get_by_label("When").fill("ice")
    page.get_by_role("button", name="Save").click()
    assert "<b>Turn back</b>" in page.locator("#rules tbody tr").first.inner_text()

    page.get_by_role("link", name="Tanker", exact=True).click()
    page.get_by_label("length").fill("333")
    page.get_by_role("button", name="Save").click()
    assert "333" in page.get_by_role("row", name="Gas carrier").inner_text()
    page.get_by_role("button", name="Restore", exact=True).click()
    page.get_by_role("status").get_by_text("Restored revision").wait_for()
    assert "180" in page.get_by_role("row", name="Gas carrier").inner_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export as OWL").click()
    assert "Turn back" in download.value.path().read_text()


def test_collision_advice_is_shown_only_to_those_who_ask(sign_in, analyst, photo, make_image):
    def ask_for_advice():
        card = page.get_by_role("region", name="What it is")
        expect(card).to_contain_text("Vessel")
        assert not re.search("dangerous|Change course", page.content())
        card.get_by_role("link", name="Show collision advice").click()
        expect(card).to_contain_text("Change course early")
        card.get_by_role("link", name="Hide collision advice").click()
        expect(card).not_to_contain_text("dangerous")

    page = sign_in(analyst, make_image(data=photo("tanker")).get_absolute_url())
    ask_for_advice()
    expect(page.locator("#recognition")).to_be_in_viewport()
    page.goto(urljoin(page.url, reverse("search")))
    upload = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo("tanker", 1)}
    page.locator("#photo").set_input_files(upload)
    ask_for_advice()
