from argparse import ArgumentParser
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from core import commands
from core.errors import InputError
from core.progress import ProgressBar
from kb.images.names import clean_name
from kb.importing.sources import open_path
from tagging.exchange import image_import


class Command(commands.Command):
    help = "Import photos from a folder, a zip or tar archive, or a manifest table."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("path", type=Path)
        parser.add_argument(
            "--tag-by-folder", action="store_true", help="tag each photo with its folder's type"
        )
        parser.add_argument(
            "--create-types", action="store_true", help="add a type for each unknown tag"
        )
        parser.add_argument(
            "--source", help="whose votes the tags are; default: the last two parts of the path"
        )

    def handle(
        self, path: Path, tag_by_folder: bool, create_types: bool, source: str | None, **_: Any
    ) -> str:
        path = Path(path)
        # Two parts, since unrelated collections each have their `train` or `catalogue`.
        voter = source or clean_name("/".join(path.resolve().parts[1:][-2:]))
        counts = image_import.ImportCounts()
        with ExitStack() as opened, ProgressBar() as progress:
            photos = open_path(path, opened)
            entries, types = image_import.tagged_entries(photos, tag_by_folder, create_types)
            progress(0, len(entries), "Importing")
            for _batch in image_import.import_entries(entries, types, voter, counts, progress):
                pass
        counts.problems += image_import.unused_notes(photos)
        summary = self.report(asdict(counts))
        if counts.failed == len(entries):
            raise InputError("None of the files could be imported.")
        return summary
