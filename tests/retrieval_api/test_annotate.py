import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from kb.models import Image
from tagging import casting
from tagging.models import QueueEntry, Term

URL = "/api/v1/annotate/"


@pytest.fixture
def captioned(untagged_fleet, train):
    for slug, caption in (("cruise-ship", "A holiday"), ("warship", "Navy on exercise")):
        Image.objects.filter(name__startswith=slug).update(caption=caption)
    Image.objects.filter(id=untagged_fleet["tanker"][0].id).update(caption="MV Sea Star D32, rust")
    train()
    return untagged_fleet


def words_of(response):
    assert response.status_code == 200, response.content
    return [keyword["word"] for keyword in response.json()["keywords"]]


def test_a_photo_gets_the_words_of_those_that_look_like_it(captioned, api, analyst, photo):
    upload = SimpleUploadedFile("a.jpg", photo("cruise-ship"))
    response = api(analyst).post(URL, {"image": upload, "k": 2}, format="multipart")
    assert set(words_of(response)) == {"holiday", "cruise ship"}
    scores = [keyword["score"] for keyword in response.json()["keywords"]]
    assert 1 >= scores[0] >= scores[1] > 0


def test_an_image_is_not_its_own_neighbour(captioned, api, analyst):
    own, other = ({"image_id": image.id} for image in captioned["tanker"][:2])
    assert "rust" not in words_of(api(analyst).post(URL, own))
    words = words_of(api(analyst).post(URL, other))
    assert {"mv", "sea", "star", "d32", "rust"} & {*words} == {"rust"}


def test_candidates_alone_are_scored_and_all_of_them(captioned, api, analyst):
    asked = {"image_id": captioned["warship"][0].id, "candidates": "zebra,holidays,Navy"}
    words = words_of(api(analyst).post(URL, asked))
    assert words[0] == "Navy"
    assert sorted(words) == ["Navy", "holidays", "zebra"]


def test_a_fresh_install_names_a_ship_and_calls_no_dog_one(db, api, analyst, photo):
    def annotate(folder):
        upload = SimpleUploadedFile("a.jpg", photo(folder))
        return words_of(api(analyst).post(URL, {"image": upload}, format="multipart"))

    assert annotate("cruise-ship")[0] == "cruise ship"
    assert annotate("dog")[0] == "animal"


@pytest.mark.parametrize("url", [URL, "/api/v1/recognize/"])
def test_a_request_must_name_one_readable_photo(url, api, analyst):
    junk = {"image": SimpleUploadedFile("a.jpg", b"not a photo")}
    both = {"image": SimpleUploadedFile("a.jpg", b"x"), "image_id": 1}
    for body, cause in (({}, "either"), (both, "either"), (junk, "cannot be used")):
        response = api(analyst).post(url, body, format="multipart")
        assert (response.status_code, cause in response.text) == (400, True)
    assert "no image 99" in api(analyst).post(url, {"image_id": 99}).text


def test_annotators_are_offered_words_that_name_no_type(
    captioned, run_jobs, api, annotator, monkeypatch
):
    monkeypatch.setattr("tagging.queue.leases.BLIND_SHARE", 0)
    blind, seen = captioned["warship"][:2]
    Term.objects.create(key="exercise", text="exercise", is_rejected=True)
    assert run_jobs("offer_terms")[0].result == {"images": 24}
    QueueEntry.objects.filter(sighting_id=blind.id).update(asks_blind=True)
    leased = api(annotator).post("/api/v1/tagging/next/", {"count": 24}).json()["results"]
    terms = {image["id"]: image["terms"] for image in leased}
    assert terms[seen.id][0] == "navy"
    assert not {"exercise", "warship"} & {*terms[seen.id]}
    assert terms[blind.id] == []


def test_a_proposed_term_spreads_and_other_votes_cost_no_work(
    captioned, train, run_jobs, annotator
):
    run_jobs("offer_terms")
    first, second, third = captioned["car-carrier"][:3]
    casting.cast(annotator, first.id, terms=["Stern ramp"])
    train()
    run_jobs("offer_terms")
    assert "stern ramp" in QueueEntry.objects.get(sighting_id=second.id).terms
    casting.cast(annotator, third.id, verdict="skip")
    Image.objects.filter(id=third.id).update(caption="car carrier")
    train()
    assert run_jobs("offer_terms")[0].result == {"images": 0}


def test_the_tagging_page_adds_an_offered_term_to_a_vote(
    sign_in, annotator, make_image, monkeypatch
):
    monkeypatch.setattr("tagging.queue.leases.BLIND_SHARE", 0)
    image = make_image()
    QueueEntry.objects.update_or_create(
        sighting_id=image.id, defaults={"terms": ["buoy"], "priority": 1}
    )
    page = sign_in(annotator, "/tag/")
    page.wait_for_load_state("networkidle")
    page.get_by_role("button", name="Add the term buoy").click()
    with page.expect_response("**/tagging/votes/"):
        page.keyboard.press("0")
    vote = image.sightings.get().votes.get()
    assert (vote.verdict, vote.terms.get().text) == ("not-a-ship", "buoy")
