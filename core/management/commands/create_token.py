from argparse import ArgumentParser
from typing import Any

from core import commands
from core.accounts import users
from core.accounts.tokens import create_token


class Command(commands.Command):
    help = "Print a new API token for an account."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, name: str, **_: Any) -> str:
        return create_token(users.find_user(name), "command line")
