from playwright.sync_api import expect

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


def test_a_held_back_model_is_announced_and_can_be_accepted(fleet, visit, client, admin):
    TrainedModel.objects.update(status="held-back", note="Held back: accuracy fell.")
    text = visit(admin, "/models/")
    assert "Held back: accuracy fell.</span>" in text and "Accept it" in text
    client.post(f"/models/{TrainedModel.objects.get().id}/publish/")
    assert "Accept it" not in visit(admin, "/models/")
    assert TrainedModel.objects.get().status == "published"


def test_the_history_begins_empty(visit, admin):
    assert "No model is trained yet" in visit(admin, "/models/")
