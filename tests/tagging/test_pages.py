"""The annotator's pages, in Chromium."""

import errno
import re
from unittest.mock import patch

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from kb.models import ShipType
from tagging.casting import cast
from tagging.models import Lease, Term, Vote
from tagging.review.merging import merge_types
from tests.tagging.clicks import double_click


@pytest.fixture
def images(make_image, predict, page):
    """Three images that the queue gives out in this order, with tanker on key 1, ferry on 2."""
    images = [make_image() for _ in range(3)]
    predict({i: {"tanker": 0.6 + n / 10, "ferry": 0.4 - n / 10} for n, i in enumerate(images)})
    return images


def at(page, image):
    photo = page.get_by_alt_text(f"Image {image.id}, to be tagged")
    photo.evaluate("photo => photo.decode()")
    return page.keyboard


def saved(page):
    """The standing votes, once the page says that none is waiting."""
    expect(page.locator("#saving")).to_have_text("All saved", timeout=15_000)
    votes = Vote.objects.exclude(verdict="withdrawn").order_by("sighting_id")
    return ["+".join(sorted(t.slug for t in vote.types.all())) or vote.verdict for vote in votes]


def test_every_kind_of_vote_from_the_keyboard(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    at(page, images[0]).press("2")
    at(page, images[1]).press("0")
    at(page, images[2]).press("ArrowLeft")
    assert saved(page) == ["ferry"]

    at(page, images[1]).press("Shift+Digit1")
    page.keyboard.type("wreck")
    expect(page.get_by_role("option", selected=True)).to_contain_text("Shipwreck")
    expect(page.locator("#about")).to_contain_text("Shipwreck")
    page.keyboard.press("Enter")
    at(page, images[2]).press("+")
    expect(page.locator("#frame")).to_have_class("frame zoomed")
    page.keyboard.press("ArrowRight")
    assert saved(page) == ["ferry", "shipwreck+tanker", "skip"]
    expect(page.get_by_role("heading", name="Weighing the latest votes")).to_be_visible()


def test_votes_wait_through_a_lost_connection(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    at(page, images[0])
    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    for image in images:
        at(page, image).press("1")
    expect(page.locator("#saving")).to_have_text("3 to send")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    assert not Vote.objects.exists()
    page.context.set_offline(False)
    assert saved(page) == ["tanker"] * 3


def test_a_vote_whose_answer_was_lost_counts_once_after_a_reload(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    page.route("**/votes/", lambda route: (route.fetch(), route.abort()))
    at(page, images[0]).press("1")
    at(page, images[1]).press("2")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    assert Vote.objects.count() == 1
    page.reload()
    expect(page.locator("#saving")).to_have_text("2 to send")
    at(page, images[2])
    page.unroute_all(behavior="wait")
    assert saved(page) == ["tanker", "ferry"]


def test_votes_wait_for_their_own_author_to_sign_in_again(images, sign_in, annotator, admin):
    page = sign_in(annotator, "/tag/")
    at(page, images[0])
    Session.objects.all().delete()
    page.keyboard.press("2")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    assert saved(sign_in(admin, "/tag/history/")) == []
    Session.objects.all().delete()
    assert saved(sign_in(annotator, "/tag/")) == ["ferry"]
    assert Vote.objects.get().annotator.user == annotator


def test_history_corrects_a_vote_and_back_resumes_the_queue(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    at(page, images[0]).press("1")
    at(page, images[1])
    page.get_by_role("link", name="History").click()
    expect(page.locator(".cast")).to_contain_text("Tanker")
    page.go_back()
    at(page, images[1])

    page.goto("/tag/history/")
    page.get_by_role("link", name="Change", exact=True).click()
    at(page, images[0]).type("ferry\n")
    expect(page.locator(".cast")).to_contain_text("Ferry")
    page.get_by_role("button", name="Withdraw").click()
    assert saved(page) == []


def test_a_phone_can_tag_and_propose_and_text_stays_text(images, sign_in, annotator, page):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(annotator, "/tag/")
    at(page, images[0])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Add Ferry as one of several").click()
    page.get_by_role("combobox", name="Find a type").fill("<b>ice yawl")
    page.get_by_role("option", name="Propose “<b>ice yawl”").click()
    assert saved(page) == ["ferry"] and Term.objects.get().text == "<b>ice yawl"


def test_a_vote_on_a_deleted_image_is_reported_and_blocks_no_other(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    at(page, images[0])
    images[0].delete()
    page.keyboard.press("1")
    at(page, images[1]).press("2")
    assert saved(page) == ["ferry"]
    expect(page.locator("#refused")).to_contain_text("was not saved")


def test_a_grid_confirms_what_stays_ticked(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/grid/")
    page.get_by_role("checkbox", name=f"Image {images[1].id}").uncheck()
    page.get_by_role("button", name="Confirm 2 of 3").click()
    expect(page.get_by_text("No more of this type")).to_be_visible()
    assert saved(page) == ["tanker"] * 2 and not Lease.objects.exclude(expires_at=None).exists()
    page.get_by_role("button", name="Undo").click()
    assert saved(page) == []


def test_a_vote_for_a_type_that_was_renamed_or_deleted_meanwhile_is_kept(
    images, sign_in, annotator
):
    page = sign_in(annotator, "/tag/")
    at(page, images[0]).press("Shift+Digit1")
    ShipType.objects.filter(slug="tanker").update(slug="oiler", label="Oiler", synonyms=[])
    ShipType.objects.filter(slug="ferry").delete()
    page.keyboard.press("2")
    assert saved(page) == ["oiler"] and Vote.objects.get().terms.get().text == "ferry"


def test_a_correction_without_a_connection_waits_on_its_page(images, sign_in, annotator):
    cast(annotator, images[0].id, ["tanker"])
    page = sign_in(annotator, f"/tag/?image={images[0].id}")
    at(page, images[0])
    page.context.set_offline(True)
    page.keyboard.type("ferry\n")
    expect(page.get_by_text("The server cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    assert saved(page) == ["ferry"] and "?image=" in page.url


def test_a_slow_double_click_is_one_vote(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    at(page, images[0])
    double_click(page.locator(".choice").first)
    at(page, images[1]).type("ferry")
    double_click(page.get_by_role("option").first)  # The list closes over the suggestions.
    at(page, images[2])
    assert saved(page) == ["tanker", "ferry"]


def test_a_double_click_confirms_one_grid(make_image, predict, page, sign_in, annotator):
    predict({make_image(): {"tanker": 0.9} for _ in range(26)})
    sign_in(annotator, "/tag/grid/")
    expect(page.locator("#confirm")).to_be_enabled()
    double_click(page.locator("#confirm"))
    expect(page.locator("#confirm")).to_contain_text("Confirm 2 of 2")
    assert saved(page) == ["tanker"] * 24
    expect(page.get_by_label("Predicted type")).to_have_text("Tanker (2)")
    double_click(page.locator("#undo"))
    expect(page.get_by_label("Predicted type")).to_have_text("Tanker (26)")
    expect(page.locator("#confirm")).to_contain_text("Confirm 24 of 24")
    double_click(page.get_by_role("button", name="Enlarge").first)
    expect(page.get_by_role("dialog")).to_be_visible()


def test_a_double_click_that_ends_a_correction_withdraws_nothing(images, sign_in, annotator):
    cast(annotator, images[0].id, ["barge"])
    page = sign_in(annotator, f"/tag/?image={images[0].id}")
    at(page, images[0])
    # History's button is put under the pointer, as some window size would do.
    page.add_init_script("""addEventListener("DOMContentLoaded", () => {
      Object.assign(document.querySelector(".cast button").style, { position: "fixed", inset: 0 });
    })""")
    double_click(page.locator("#not-a-ship"))
    page.wait_for_url("**/tag/history/")
    assert saved(page) == ["not-a-ship"]


def test_enter_saves_the_chosen_types_and_not_the_row_that_had_the_focus(
    images, sign_in, annotator
):
    page = sign_in(annotator, "/tag/")
    for key in ["ArrowDown"] * 3 + ["1"]:
        at(page, images[0]).press(key)
    for key in ("Shift+Digit1", "Shift+Digit2", "Enter"):
        at(page, images[1]).press(key)
    at(page, images[2]).press("ArrowDown")
    page.get_by_role("button", name="Add Tanker as one of several").click()
    page.keyboard.press("Enter")
    assert saved(page) == ["tanker", "ferry+tanker", "tanker"]


def test_enter_confirms_a_grid_after_a_click_on_a_button(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/grid/")
    page.get_by_role("checkbox", name=f"Image {images[1].id}").uncheck()
    page.get_by_role("button", name=f"Enlarge image {images[0].id}").click()
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Invert").click()
    expect(page.get_by_role("button", name="Confirm 1 of 3")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(page.get_by_text("No more of this type")).to_be_visible()
    assert saved(page) == ["tanker"] and Vote.objects.get().sighting.image == images[1]


def test_a_correction_keeps_not_a_ship_and_can_be_cancelled(images, sign_in, annotator):
    cast(annotator, images[0].id, verdict="not-a-ship", terms=["buoy"])
    page = sign_in(annotator, "/tag/history/")

    def correct(*keys):
        page.goto(f"/tag/?image={images[0].id}")
        at(page, images[0])
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        for key in keys:
            page.keyboard.press(key)
        page.wait_for_url("**/tag/history/")
        return page.locator(".answer").inner_text()

    assert correct("Enter") == "Not a ship “buoy”"
    assert correct("Shift+Digit1", "ArrowRight") == "Not a ship “buoy”"
    assert saved(page) == ["not-a-ship"]
    assert correct(*"barge", "Shift+Enter", "Enter") == "Barge “buoy”"


def test_a_refused_withdrawal_is_reported_and_undone(images, sign_in, annotator):
    cast(annotator, images[0].id, ["barge"])
    page = sign_in(annotator, "/tag/history/")
    images[0].delete()
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#refused")).to_contain_text("No image has the id")
    expect(page.get_by_text("Barge")).to_be_visible()


def test_a_grid_whose_type_has_gone_says_so(images, sign_in, annotator, types):
    page = sign_in(annotator, "/tag/grid/")
    expect(page.locator("#confirm")).to_be_enabled()
    merge_types(types["tanker"], types["barge"])
    page.keyboard.press("Enter")
    expect(page.get_by_text("No more images could be fetched")).to_be_visible()
    assert saved(page) == ["barge"] * 3


def test_a_server_that_cannot_save_is_quoted_and_the_vote_waits(images, sign_in, annotator):
    page = sign_in(annotator, "/tag/")
    at(page, images[0])
    with patch("tagging.casting.cast", side_effect=OSError(errno.ENOSPC, "No space left")):
        page.keyboard.press("1")
        expect(page.locator("#offline")).to_be_visible()
        expect(page.locator("#offline")).to_contain_text(re.compile("disk is full.*votes are kept"))
    assert saved(page) == ["tanker"]


def test_a_phone_keeps_every_button_in_view_and_in_place(images, sign_in, annotator, page):
    page.set_viewport_size({"width": 390, "height": 720})
    sign_in(annotator, "/tag/")
    at(page, images[0])
    buttons = page.locator(".choice, .verdicts button")
    places = [button.bounding_box() for button in buttons.all()]
    assert max(box["y"] + box["height"] for box in places) <= 720

    page.wait_for_load_state("networkidle")
    page.context.set_offline(True)
    page.keyboard.press("1")
    at(page, images[1]).press("Shift+Digit1")
    expect(page.get_by_text("The server cannot be reached")).to_be_in_viewport()
    expect(page.locator("#save")).to_be_in_viewport()
    assert [button.bounding_box() for button in buttons.all()] == places
