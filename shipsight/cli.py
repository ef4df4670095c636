"""The `shipsight` command."""

import io
import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class


def main() -> None:
    # Not a default: the variable may be left over from another Django project.
    os.environ["DJANGO_SETTINGS_MODULE"] = "shipsight.settings"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # An export must not depend on the locale.
    try:
        import shipsight.settings  # noqa: F401  Django would hide a bad setting behind another error.
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    if sys.argv[1:] in ([], ["help"], ["--help"], ["-h"]):
        print(_overview())
    else:
        execute_from_command_line(["shipsight", *sys.argv[1:]])


def _overview() -> str:
    """Shipsight's own commands, without the dozens that come with Django."""
    django.setup()
    lines = ["Usage: shipsight COMMAND [--help]", ""]
    for name, app in sorted(get_commands().items()):
        if not app.startswith(("django", "rest_framework", "drf_")):
            lines.append(f"  {name:<16} {load_command_class(app, name).help}")
    return "\n".join(lines)
