"""Watch, retry and cancel jobs."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from core.accounts.access import role_required, signed_in
from core.jobs import queue
from core.models import Job, JobStatus, Role
from core.web.paging import page_of


@role_required(Role.ADMIN)
def jobs(request: HttpRequest) -> HttpResponse:
    status = request.GET.get("status", "")
    status = status if status in JobStatus.values else ""
    page = page_of(request, Job.objects.filter(status=status) if status else Job.objects.all())
    context = {"page": page, "status": status, "statuses": JobStatus.choices}
    return render(request, "core/jobs.html", context)


@role_required(Role.ANALYST)
def job(request: HttpRequest, job_id: int) -> HttpResponse:
    user = signed_in(request)
    found = get_object_or_404(queue.visible_to(user), id=job_id)
    if request.method != "POST":
        return render(request, "core/job.html", {"job": found})
    if request.POST.get("action") == "cancel":
        queue.cancel(found)
    elif user.is_admin:
        queue.retry(found)
    else:
        raise PermissionDenied("Only an admin may retry a job.")
    return redirect("job", job_id)
