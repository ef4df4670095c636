from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core import commands
from kb.articles.linking import import_articles


class Command(commands.Command):
    help = "Import articles from JSON Lines with `title` and `text`, and link them to types."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        return self.report(import_articles(Path(file)))
