"""A job is a row, added in the transaction of its cause and run under a lease."""

from core.jobs.commands import run_to_end
from core.jobs.queue import enqueue, request_training
from core.jobs.registry import handler
from core.jobs.run import LeaseLost, Run

__all__ = ["LeaseLost", "Run", "enqueue", "handler", "request_training", "run_to_end"]
