from argparse import ArgumentParser
from typing import Any

from core import commands
from kb.fetching import fetch_now


class Command(commands.Command):
    help = "Fetch each type's Wikipedia article."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("types", nargs="*", help="only these types")

    def handle(self, types: list[str], **_: Any) -> str:
        return self.report(fetch_now("fetch_articles", types))
