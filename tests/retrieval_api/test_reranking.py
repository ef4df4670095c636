import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from kb.models import Image
from retrieval_api.search.answering import pool_of, search
from retrieval_api.search.query import Query

SEARCH, CLASSES = "/api/v1/search/", "/api/v1/reference-classes/"


def folders(results):
    return [result["name"].split("/")[0] for result in results]


@pytest.mark.parametrize("mode", ["hybrid", "visual", "lsa"])
def test_a_click_brings_its_type_to_the_top(mode, fleet, api, analyst):
    for slug in ("tanker", "cruise-ship"):
        clicked = fleet[slug][0].id
        asked = {"text": "cargo", "image_id": clicked, "k": 30, "mode": mode}
        answer = api(analyst).get(SEARCH, asked).json()
        assert folders(answer["results"][:2]) == [slug] * 2
        assert answer["predicted_class"]["slug"] == slug
        assert len({result["id"] for result in answer["results"]} - {clicked}) == 23


def test_an_upload_re_ranks_an_untagged_catalogue(untagged_fleet, api, analyst, photo):
    asked = {"text": "ship", "image": SimpleUploadedFile("a.jpg", photo("cruise-ship"))}
    answer = api(analyst).post(SEARCH, asked, format="multipart").json()
    assert folders(answer["results"]) == ["cruise-ship"] * 5


def test_only_the_texts_results_are_re_ranked(fleet, api, analyst, monkeypatch):
    monkeypatch.setattr("learning.reranking.pool.SIZE", 6)
    asked = {"text": "tanker", "image_id": fleet["warship"][0].id, "k": 20}
    assert folders(api(analyst).get(SEARCH, asked).json()["results"]) == ["tanker"] * 6


def test_clicks_share_a_pool_until_the_query_the_images_or_the_model_change(fleet, train):
    def pool(text="ship", image=fleet["tanker"][0]):
        return pool_of(search(Query(text, image_id=image.id)))

    first = pool()
    assert pool(image=fleet["warship"][0]) is first
    assert pool("boat") is not first
    fleet["tanker"][1].delete()
    answer = search(Query("ship", image_id=fleet["tanker"][0].id, k=30))
    assert len(answer.results) == 22
    without = pool()
    train()
    assert len({id(first), id(without), id(pool())}) == 3


def test_each_reference_class_is_a_narrower_search(untagged_fleet, tag, train, api, analyst):
    foggy = [images[0].id for images in untagged_fleet.values()]
    Image.objects.filter(id__in=foggy).update(caption="fog")
    tag(untagged_fleet)
    train()
    chips = api(analyst).get(CLASSES, {"text": "ship"}).json()["results"]
    urls = {chip["keyword"]: chip["url"] for chip in chips}
    assert folders(api(analyst).get(urls["Car carrier"]).json()["results"]) == ["car-carrier"] * 5
    assert urls["fog"].endswith("text=ship+fog")
    narrowed = api(analyst).get(CLASSES, {"text": "ship fog"}).json()["results"]
    assert "fog" not in [chip["keyword"] for chip in narrowed]


def test_less_like_this_after_a_click_reorders_the_same_results(fleet, monkeypatch):
    monkeypatch.setattr("learning.reranking.pool.SIZE", 12)
    asked = {"text": "carrier", "image_id": fleet["warship"][0].id, "k": 24}
    first, *others = (result.image.id for result in search(Query(**asked)).results)
    after = search(Query(**asked, unlike=(first,))).results
    assert {result.image.id for result in after} == set(others)


def test_a_types_chip_leads_to_the_very_images_that_it_counts(
    untagged_fleet, tag, train, api, analyst, monkeypatch
):
    monkeypatch.setattr("learning.reranking.pool.SIZE", 10)
    tag({"cargo-ship": untagged_fleet.pop("car-carrier")} | untagged_fleet)
    train()
    chips = api(analyst).get(CLASSES, {"text": "cargo ship"}).json()["results"]
    assert {chip["slug"] for chip in chips} == {"cargo-ship", "tanker"}
    for chip in chips:
        results = api(analyst).get(f"{chip['url']}&k=50").json()["results"]
        assert [result["tags"] for result in results] == [[chip["slug"]]] * chip["images"]


def test_an_empty_catalogue_has_no_classes_and_nothing_to_re_rank(db, api, analyst, photo):
    assert api(analyst).get(CLASSES, {"text": "boat"}).json()["results"] == []
    assert api(analyst).get(CLASSES).status_code == 400
    assert search(Query("boat", image=photo("tanker"))).results == []


def test_an_analyst_narrows_clicks_and_reads_the_insights_in_the_browser(sign_in, analyst, fleet):
    page = sign_in(analyst, "/search/?text=ship")
    page.get_by_label("Narrow the search").get_by_role("link", name="Cruise ship").click()
    page.get_by_text("Only Cruise ship").wait_for()
    assert page.locator(".results > li").count() == 6
    page.locator(".results .picture").first.click()
    page.get_by_role("link", name="Show collision advice").click()
    expect(page.get_by_role("link", name="Hide collision advice")).to_be_in_viewport()
    assert "large-vessel" in page.get_by_role("region", name="What it is").inner_text()
    assert "cruise ship" in page.get_by_role("region", name="Keywords").inner_text()
    assert page.locator(".results > li").count() == 5
