"""The `shipsight` command."""

import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    # Not a default: the variable may be left over from another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "shipsight.settings"
    try:
        import shipsight.settings  # noqa: F401  Django would hide a bad setting behind another error.
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    execute_from_command_line(["shipsight", *sys.argv[1:]])
