from argparse import ArgumentParser
from typing import Any

from core import commands
from core.accounts import invitations, users
from core.web.address import public_url


class Command(commands.Command):
    help = "Print a one-time link that sets an account's password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, name: str, **_: Any) -> str:
        return public_url() + invitations.password_link(users.find_user(name))
