from typing import Any

from core.database.locks import write_lock
from core.jobs import Run, handler

STARTER_PHOTOS_A_TYPE = 5


@handler("fetch_articles", queue="fetch")
def fetch_articles(run: Run) -> dict[str, Any]:
    from kb.articles import linking
    from kb.wikimedia.fetching import added_up, resumed_result, steps
    from kb.wikimedia.wikipedia import NoArticle, Wikipedia

    wikipedia = Wikipedia()
    result = resumed_result(run, fetched=0, problems=[])
    for ship_type in steps(run, "Fetching articles"):
        try:
            found = wikipedia.article_for(ship_type)
        except NoArticle as reason:
            kept = f" It keeps the article '{ship_type.article}'." if ship_type.article else ""
            result = added_up(result, problems=[f"{ship_type}: {reason}{kept}"])
            run.checkpoint(after=ship_type.id, result=result)
        else:
            result = added_up(result, fetched=1)
            with write_lock(), run.fenced():
                linking.link(ship_type, linking.store_article(**vars(found))[0].id)
                run.checkpoint(after=ship_type.id, result=result)
        run.report(result)
    return result


@handler("crawl_images", queue="fetch")
def crawl_images(run: Run) -> dict[str, Any]:
    from kb.wikimedia.crawl import crawl

    return crawl(run, run.args.get("per_type", STARTER_PHOTOS_A_TYPE))
