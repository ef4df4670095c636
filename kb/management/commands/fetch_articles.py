from typing import Any

from kb.management.fetching import FetchCommand


class Command(FetchCommand):
    help = "Fetch each type's Wikipedia article."

    def handle(self, types: list[str], contact: str | None, **_: Any) -> str:
        return self.fetch("fetch_articles", types, contact)
