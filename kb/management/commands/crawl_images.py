from argparse import ArgumentParser
from typing import Any

from core.errors import InputError
from kb.jobs import STARTER_PHOTOS_A_TYPE
from kb.management.fetching import FetchCommand

MOST_A_TYPE = 1000


class Command(FetchCommand):
    help = "Fetch photos of each type from Wikimedia Commons, with their author and licence."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument(
            "--per-type", type=int, default=STARTER_PHOTOS_A_TYPE, help="default: %(default)s"
        )

    def handle(self, types: list[str], per_type: int, contact: str | None, **_: Any) -> str:
        if not 1 <= per_type <= MOST_A_TYPE:
            raise InputError(f"--per-type must be from 1 to {MOST_A_TYPE}.")
        return self.fetch("crawl_images", types, contact, per_type=per_type)
