"""Tagging's jobs. Their numerical code is imported only when they run."""

from typing import Any

from core.jobs import Run, handler


@handler("consensus")
def consensus(run: Run) -> dict[str, Any]:
    from tagging.refresh import refresh

    tally, _ = refresh()
    return {"images": tally.ballots.images, "votes": len(tally.ballots.image)}


@handler("find_duplicates")
def find_duplicates(run: Run) -> dict[str, Any]:
    from tagging.duplicates import flag_new_images

    return {"near_duplicates": flag_new_images()}
