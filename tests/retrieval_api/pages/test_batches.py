from playwright.sync_api import expect


def test_a_batch_goes_from_upload_to_table(
    page, photo, sign_in, analyst, run_jobs, make_user, visit
):
    files = {"a.jpg": photo("cruise-ship"), "b.jpg": photo("dog"), "c.jpg": b"not a photo"}
    sign_in(analyst, "/search/batch/").locator("#files").set_input_files(
        [{"name": name, "mimeType": "image/jpeg", "buffer": data} for name, data in files.items()]
    )
    page.get_by_role("button", name="Classify").click()
    page.wait_for_url("**/search/batch/*/")
    expect(page.get_by_text("waiting")).to_be_visible()
    [job] = run_jobs("classify")

    rows = page.locator("tbody tr")
    expect(rows).to_contain_text(["Cruise ship", "shows no vessel", "cannot be used"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert "a.jpg,cruise-ship," in download.value.path().read_text("utf-8-sig")
    page.get_by_role("link", name="Least sure first").click()
    expect(rows.last).to_contain_text("a.jpg")
    page.get_by_role("link", name="No class").click()
    expect(rows).to_have_count(2)

    visit(make_user("colleague", "analyst"), f"/search/batch/{job.id}/", status=404)
