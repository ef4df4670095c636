import pytest

from tests.kb.mediawiki import MediaWiki


@pytest.fixture
def wiki(db, settings):
    """Fetching is on, and goes to a stand-in."""
    with MediaWiki() as server:
        settings.WIKIPEDIA_API = settings.COMMONS_API = f"{server.url}/w/api.php"
        settings.OFFLINE = False
        yield server
        server.shutdown()
