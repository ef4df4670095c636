from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core import commands
from core.database.migrating import migrate
from core.progress import ProgressBar
from shipsight.backup.archive import restore_backup


class Command(commands.Command):
    help = "Fill an empty installation, on either database, from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, file: Path, **_: Any) -> str:
        with ProgressBar() as progress:
            counts = restore_backup(Path(file), progress)
        migrate()
        return self.report(counts)
