import re

from playwright.sync_api import expect

from core.models import Job
from kb.models import ShipType
from retrieval_api.models import TrainedModel


def test_an_admin_trains_reads_the_scores_and_rolls_back(
    page, untagged_fleet, tag, train, run_jobs, sign_in, admin
):
    first = train()["model"]
    tag(untagged_fleet)
    page.on("dialog", lambda dialog: dialog.accept())
    sign_in(admin, "/models/").get_by_role("button", name="Train now").click()
    expect(page.get_by_text("waiting")).to_be_visible()
    second = run_jobs("train")[-1].result["model"]
    expect(page.get_by_text(f"Model {second} answers searches")).to_be_visible()

    page.get_by_role("link", name="Scores by type").click()
    expect(page.locator(".by-type tbody tr")).to_have_count(4)
    scores = TrainedModel.objects.get(id=second).scores
    cells = [str(count) for row in scores["confusion"] for count in row]
    expect(page.locator(".confusion tbody td")).to_have_text(cells)
    expect(page.locator(".calibration circle")).to_have_count(len(scores["calibration"]))

    page.goto(f"/models/{first}/")
    expect(page.get_by_text("Too few tagged images")).to_be_visible()
    page.get_by_role("button", name="Roll back to it").click()
    expect(page.get_by_text(f"Model {first} answers searches")).to_be_visible()
    expect(page.get_by_text(f"Rolled back to model {first}.")).to_be_visible()
    page.get_by_role("button", name="End the rollback").click()
    expect(page.get_by_text("The rollback has ended")).to_be_visible()
    third = run_jobs("train")[-1].result["model"]
    expect(page.get_by_text(f"Model {third} answers searches")).to_be_visible()


def test_publishing_from_a_stale_page_is_refused_and_a_repeat_changes_nothing(
    untagged_fleet, tag, train, visit, client, admin
):
    for slug in list(untagged_fleet)[:3]:
        tag({slug: untagged_fleet[slug]})
        train()
    forms = re.findall(
        r'action="(\S+/publish/)".*?"version" value="(.*?)"', visit(admin, "/models/"), re.S
    )
    (second, its_version), (first, version) = forms
    for _ in range(2):
        assert client.post(first, {"version": version}).status_code == 302
        assert client.post("/models/").status_code == 302
    assert client.post(second, {"version": its_version}).status_code == 409
    assert first.startswith(TrainedModel.objects.get(status="published").get_absolute_url())
    assert Job.objects.filter(name="train", status="waiting").count() == 1


def test_scores_link_to_a_renamed_type(fleet, visit, admin):
    ShipType.objects.filter(slug="tanker").update(slug="oil-ship")
    assert 'href="/types/oil-ship/"' in visit(admin, TrainedModel.objects.get().get_absolute_url())


def test_a_held_back_model_is_announced_and_can_be_accepted(fleet, visit, client, admin):
    TrainedModel.objects.update(status="held-back", note="Held back: accuracy fell.")
    text = visit(admin, "/models/")
    assert "Held back: accuracy fell.</span>" in text and "Accept it" in text
    client.post(f"/models/{TrainedModel.objects.get().id}/publish/")
    assert "Accept it" not in visit(admin, "/models/")
    assert TrainedModel.objects.get().status == "published"


def test_the_history_begins_empty(visit, admin):
    assert "No model is trained yet" in visit(admin, "/models/")
