from argparse import ArgumentParser
from typing import Any

from core import commands
from kb.types.tagset import TypeNames, add_subtree


class Command(commands.Command):
    help = "Add a WordNet synset and everything below it as types."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("synset", help="such as dinghy.n.01 or n03199901")
        parser.add_argument("--parent", help="default: the type that is nearest in WordNet")

    def handle(self, synset: str, parent: str | None, **_: Any) -> str:
        above = TypeNames().resolve([parent])[parent] if parent else None
        added = add_subtree(synset, above)
        return "\n".join(ship_type.slug for ship_type in added) or "These types exist already."
