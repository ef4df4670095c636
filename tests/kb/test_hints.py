from django.core.files.uploadedfile import SimpleUploadedFile

from tests.pictures import picture_bytes


def test_no_page_or_endpoint_gives_an_annotator_an_images_text(
    make_image, annotator, analyst, api, client
):
    text = dict.fromkeys(["caption", "source", "author"], "giveaway")
    image = make_image("giveaway/giveaway.jpg", picture_bytes(), **text)
    make_image("giveaway-too.jpg", picture_bytes())
    client.force_login(annotator)
    program = api(annotator)
    replies = [program.post("/api/v1/tagging/next/")]
    assert replies[0].json()["results"][0]["name"] == f"Image {image.id}"
    program.post("/api/v1/tagging/votes/", {"image": image.id, "tags": ["tanker"]}, format="json")
    paths = ["images/", f"images/{image.id}/", "tagging/votes/", f"tagging/votes/{image.id}/"]
    replies += [program.get(f"/api/v1/{path}") for path in paths]
    pages = ["/images/", f"/images/{image.id}/", f"/tag/?image={image.id}", "/tag/history/"]
    replies += [client.get(page) for page in (*pages, image.original_url)]
    for reply in replies:
        assert reply.status_code == 200
        assert b"giveaway" not in reply.serialize_headers() + reply.getvalue()
    assert program.get("/api/v1/images/?name=giveaway.jpg").status_code == 403
    assert api(analyst).get(f"/api/v1/images/{image.id}/").json()["caption"] == "giveaway"


def test_the_api_reads_times_and_positions_as_a_table_does(api, analyst):
    sent = {"image": SimpleUploadedFile("a.jpg", picture_bytes()), "taken_at": "21 May 2024"}
    sent |= {"latitude": "55°30'S", "longitude": "8,25"}
    image = api(analyst).post("/api/v1/images/", sent).json()
    assert (image["latitude"], image["longitude"]) == (-55.5, 8.25)
    assert image["taken_at"] == "2024-05-21T00:00:00Z"
    reply = api(analyst).patch(f"/api/v1/images/{image['id']}/", {"taken_at": "06/05/2024"})
    assert "day/month" in reply.json()["detail"]
