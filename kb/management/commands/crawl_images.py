from argparse import ArgumentParser
from typing import Any

from core import commands
from core.errors import InputError
from kb.fetching import fetch_now
from kb.jobs import STARTER_PHOTOS_A_TYPE

MOST_A_TYPE = 1000


class Command(commands.Command):
    help = "Fetch photos of each type from Wikimedia Commons, with their author and licence."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("types", nargs="*", help="only these types")
        parser.add_argument(
            "--per-type", type=int, default=STARTER_PHOTOS_A_TYPE, help="default: %(default)s"
        )

    def handle(self, types: list[str], per_type: int, **_: Any) -> str:
        if not 1 <= per_type <= MOST_A_TYPE:
            raise InputError(f"--per-type must be from 1 to {MOST_A_TYPE}.")
        return self.report(fetch_now("crawl_images", types, per_type=per_type))
