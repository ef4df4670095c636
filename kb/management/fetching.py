"""What the commands that fetch from Wikimedia share."""

import sys
from argparse import ArgumentParser
from typing import Any

from core import commands, contact
from core.jobs import run_to_end
from core.outbound import require_online
from kb.types.tagset import TypeNames


class FetchCommand(commands.Command):
    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("types", nargs="*", help="only these types")
        parser.add_argument(
            "--contact", help="your e-mail address or URL, for Wikimedia; it is remembered"
        )

    def fetch(self, job_name: str, types: list[str], given_contact: str | None, **args: Any) -> str:
        """Run the job to its end, for the named types or else for all, and return its counts."""
        require_online()
        if types:
            args["slugs"] = [t.slug for t in TypeNames().resolve(types).values()]
        if given_contact is not None:
            contact.remember(given_contact)
        elif not contact.current():
            self._ask_for_contact()
        return self.report(run_to_end(job_name, args))

    def _ask_for_contact(self) -> None:
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            self.stderr.write(f"{contact.WHY}\nYours, or Enter to go without: ", str, ending="")
            self.stderr.flush()
            contact.remember(sys.stdin.readline())
        else:
            self.stderr.write(f"{contact.WHY} Give yours with --contact.", str)
