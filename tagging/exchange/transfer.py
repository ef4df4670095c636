"""Uploads and downloads of votes, shared by the page and the API."""

from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from core import uploads
from core.database.batching import batches
from core.jobs import enqueue
from core.models import Job, User
from tagging.exchange import exports

FORMATS = ("csv", "json", "folders")


def start_import(user: User, file: UploadedFile, field: str = "", **options: Any) -> Job:
    options["fields"] = [field] if field else []
    path = uploads.store(file)
    return enqueue("import_tags", {"path": path, "options": options}, user=user)


def download(format: str, consensus: bool) -> StreamingHttpResponse:
    if consensus or format != "csv":
        exports.catch_up()
    content: Any
    if format == "folders":
        name, media_type, content = "classes.zip", "application/zip", exports.as_zip()
    else:
        name = f"{'consensus' if consensus else 'votes'}.{format}"
        media_type = "text/csv; charset=utf-8" if format == "csv" else "application/json"
        lines = exports.as_csv(consensus) if format == "csv" else exports.as_json(consensus)
        content = map("".join, batches(lines))
    headers = {"Content-Disposition": content_disposition_header(True, name) or ""}
    return StreamingHttpResponse(content, content_type=media_type, headers=headers)
