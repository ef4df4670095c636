from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from core import uploads
from core.storage import stored_names
from surveillance.ais import files
from tagging.exchange import transfer


def import_votes(file, user):
    return transfer.start_import(user, file)


@pytest.mark.parametrize("start", [files.start_import, import_votes])
def test_an_upload_of_ais_or_votes_removes_abandoned_files(start, analyst, monkeypatch):
    def upload():
        return start(SimpleUploadedFile("a.csv", b"a,b"), analyst).args["path"]

    recent = {upload(), upload()}
    assert set(stored_names("uploads")) == recent
    monkeypatch.setattr(uploads, "KEEP_FINISHED", timedelta(seconds=-1))
    assert [upload()] == list(stored_names("uploads"))
