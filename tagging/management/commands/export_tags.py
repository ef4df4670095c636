import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from core import commands
from core.database.batching import batches
from core.progress import ProgressBar
from tagging.exchange import exports


class Command(commands.Command):
    help = "Print the votes as image,annotator,tag, or the consensus as image,tag,confidence."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--consensus", action="store_true", help="each voted image's likeliest type"
        )
        form = parser.add_mutually_exclusive_group()
        form.add_argument("--json", action="store_true", help="JSON, with every consensus tag")
        form.add_argument(
            "--folders", type=Path, metavar="PATH", help="copy the images into class folders"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        consensus, folder = options["consensus"], options["folders"]
        if consensus or folder or options["json"]:
            from tagging.consensus.recompute import recompute_until_stored

            recompute_until_stored()
        if folder:
            with ProgressBar() as bar:
                copied = exports.write_folders(folder, bar)
            self.stdout.write(f"Copied {copied} images to {folder}.")
            return
        if reconfigure := getattr(sys.stdout, "reconfigure", None):
            reconfigure(encoding="utf-8")  # Windows would write a redirected file in its own.
        lines = exports.as_json(consensus) if options["json"] else exports.as_csv(consensus)
        for block in batches(lines):
            self.stdout.write("".join(block), ending="")
