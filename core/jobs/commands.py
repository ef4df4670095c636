"""Run a job from a command, which returns when the work is done."""

import time
from datetime import timedelta
from typing import Any

from django.utils import timezone

from core.errors import InputError
from core.jobs.queue import enqueue, recover_leases
from core.jobs.runner import run_job
from core.models import Job, JobStatus
from core.progress import ProgressBar

# Somebody is watching, so a command gives up sooner than a worker does.
ATTEMPTS = 3
LONGEST_WAIT = timedelta(minutes=2)


def run_to_end(name: str, args: dict[str, Any] | None = None) -> dict[str, Any]:
    """Run a job here, or watch the worker that got to it first, and return its result."""
    job = enqueue(name, args)
    with ProgressBar() as bar:

        def show(job: Job) -> None:
            bar(job.done, job.total, job.note or str(job))

        while not job.is_finished:
            if not run_job(job.id, show):
                show(Job.objects.filter(lane=job.lane, status=JobStatus.RUNNING).first() or job)
                time.sleep(0.1)
                recover_leases()
            job.refresh_from_db()
            is_stuck = job.attempts >= ATTEMPTS or job.run_after > timezone.now() + LONGEST_WAIT
            if job.status == JobStatus.WAITING and job.error and is_stuck:
                raise InputError(f"{job.error} A running server will try again by itself.")
    if job.status != JobStatus.DONE:
        raise InputError(f"{job.error or 'The job was cancelled.'} {job.summary}".strip())
    return job.result
