import shutil

import pytest

TYPES = ("cruise-ship", "tanker", "warship")


@pytest.fixture(scope="session")
def photos(shared, tmp_path_factory):
    """A few real photos in class folders: `catalogue` to import, and `test` to ask about."""
    root = tmp_path_factory.mktemp("photos")
    for part, count in (("catalogue", 8), ("test", 3)):
        for slug in TYPES:
            (root / part / slug).mkdir(parents=True)
            for photo in sorted((shared / "photos/av_ships5" / part / slug).iterdir())[:count]:
                shutil.copy(photo, root / part / slug)
    shutil.make_archive(root / "catalogue", "zip", root / "catalogue")
    return root


@pytest.fixture
def object_store():
    from tests.object_store import ObjectStore

    store = ObjectStore()
    yield store
    store.release()
    store.server.shutdown()
