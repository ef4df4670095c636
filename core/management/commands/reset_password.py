from argparse import ArgumentParser
from typing import Any

from core import accounts, commands
from core.address import public_url


class Command(commands.Command):
    help = "Print a one-time link that sets an account's password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, name: str, **_: Any) -> str:
        return public_url() + accounts.password_link(accounts.find_user(name))
