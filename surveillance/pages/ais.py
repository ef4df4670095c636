"""Upload AIS files, and see those that are there."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from core import limits
from core.accounts.access import role_required
from core.models import UNFINISHED, Job, Role
from core.web.paging import page_of
from surveillance.ais.files import delete_file
from surveillance.models import AisFile


@role_required(Role.ANALYST)
def files(request: HttpRequest) -> HttpResponse:
    page = page_of(request, AisFile.objects.filter(is_complete=True))
    imports = Job.objects.filter(name="import_ais", status__in=UNFINISHED)
    context = {"page": page, "imports": imports.count(), "most_bytes": limits.UPLOAD_BYTES}
    return render(request, "surveillance/ais.html", context)


@role_required(Role.ADMIN)
@require_POST
def delete(request: HttpRequest, file_id: int) -> HttpResponse:
    delete_file(file := get_object_or_404(AisFile, id=file_id, is_complete=True))
    messages.success(request, f"{file} is deleted.")
    return redirect("ais")
