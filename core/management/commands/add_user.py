from argparse import ArgumentParser
from typing import Any

from core import commands
from core.accounts import invitations, users
from core.models import Role
from core.web.address import public_url


class Command(commands.Command):
    help = "Make an account and print a one-time link that sets its password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--role", choices=Role.values, default=Role.ANNOTATOR.value)

    def handle(self, name: str, role: str, **_: Any) -> str:
        return public_url() + invitations.password_link(users.add_user(name, role))
