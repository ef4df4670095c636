from typing import Any

from core import commands


class Command(commands.Command):
    help = "Have Celery's workers recover lost jobs at intervals. Run one beside them."

    def handle(self, **_: Any) -> None:
        from shipsight import celery

        celery.start("beat", "--scheduler=celery.beat:Scheduler")
