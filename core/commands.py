"""The base of every command: migrate first, and fail with one clear message."""

import sys
from argparse import ArgumentTypeError
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import DatabaseError, OperationalError

from core.database.migrating import migrate
from core.errors import InputError, RetryLater
from core.models import Job
from core.storage import is_store_failure


class Command(BaseCommand):
    requires_system_checks = []  # They load every view, which costs more than most commands do.
    suppressed_base_arguments = {
        "--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color",
    }  # fmt: skip
    migrates_first = True

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            if self.migrates_first:
                migrate()
            return super().execute(*args, **options)
        except (InputError, RetryLater) as error:
            raise CommandError(error) from error
        except OperationalError as error:
            cause = str(error).strip().partition("\n")[0]
            raise CommandError(f"The database cannot be used: {cause}") from error
        except UnicodeEncodeError as error:  # Bytes in an argument that are not text.
            raise CommandError(f"{error.object[:200]!a} is not valid text.") from error
        except BrokenPipeError:
            sys.exit(1)  # The reader, such as `head`, has had enough.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise CommandError(cause) from error
        except KeyboardInterrupt:
            raise CommandError("Interrupted. What was finished is kept.", returncode=130) from None
        except Exception as error:
            if is_store_failure(error):
                remedy = "Check SHIPSIGHT_S3_URL and the AWS_ settings."
                raise CommandError(f"The file store cannot be used: {error}. {remedy}") from error
            if type(error) is DatabaseError:  # Its subclasses mean a fault in the code.
                remedy = "Restore a backup into a new data folder."
                raise CommandError(f"The database is damaged: {error}. {remedy}") from error
            raise

    def report(self, result: dict[str, Any]) -> str:
        """Print a result's problems on standard error, and return its counts as one line."""
        for problem in result.get("problems", ()):
            self.stderr.write(problem)
        return Job(result=result).summary


def positive(text: str) -> int:
    """An argument type for counts."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number above zero")
    return int(text)
