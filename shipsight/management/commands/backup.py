from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core import commands
from core.progress import ProgressBar
from shipsight.backup.archive import write_backup


class Command(commands.Command):
    help = "Write the whole installation to one file. The server may keep running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        with ProgressBar() as progress:
            return self.report(write_backup(Path(file), progress))
