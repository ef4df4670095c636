from typing import Any

from django.urls import reverse

from core.jobs import Run, handler
from kb.fetching import each_type
from kb.models import Image, ShipType

STARTER_PHOTOS_A_TYPE = 5


@handler("fetch_articles", queue="fetch")
def fetch_articles(run: Run) -> dict[str, Any]:
    from kb import articles
    from kb.wikipedia import NoArticle, Wikipedia

    wikipedia = Wikipedia()
    result = {"fetched": 0, "problems": []} | run.args.get("result", {})
    titled = ShipType.objects.exclude(wikipedia_title="")
    for ship_type in each_type(run, titled, "Fetching articles", result):
        try:
            found = wikipedia.fetch(ship_type.wikipedia_title)
        except NoArticle as reason:
            result["problems"].append(f"{ship_type}: '{ship_type.wikipedia_title}' {reason}.")
            continue
        with run.fenced():
            articles.link(ship_type, articles.store_article(**vars(found))[0].id)
        result["fetched"] += 1
    return result


@handler("crawl_images", queue="fetch")
def crawl_images(run: Run) -> dict[str, Any]:
    from kb import commons, images, importing

    count = run.args.get("per_type", STARTER_PHOTOS_A_TYPE)
    result = {"added": 0, "problems": [], "url": reverse("images")} | run.args.get("result", {})
    with commons.client() as http:
        for ship_type in each_type(run, ShipType.objects.all(), "Fetching photos", result):
            entries = commons.find_photos(http, ship_type, count)
            sources = [entry.details.source for entry in entries]
            known = set(Image.objects.filter(source__in=sources).values_list("source", flat=True))
            # One at a time: Commons may turn us away at any photo, and the others must be kept.
            for entry in (entry for entry in entries if entry.details.source not in known):
                for batch in importing.stored_batches([entry]):
                    with run.fenced():
                        result["added"] += images.record(batch.arrivals)[1]
                        result["problems"] += batch.problems
                        run.checkpoint(result=result)
    return result
