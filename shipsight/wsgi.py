"""The web application. It loads the model in the background, so that pages open at once."""

import logging
import os
import threading
import time

from django.core.wsgi import get_wsgi_application
from django.db import connection

from shipsight.processes import exit_with_parent

RETRY_SECONDS = 30

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "shipsight.settings")
application = get_wsgi_application()


def _warm_up() -> None:
    from retrieval_api.readiness import warm_up

    while True:
        try:
            return warm_up()
        except Exception as error:
            logging.getLogger(__name__).error("Search is not ready: %s", error)
        finally:
            connection.close()
        time.sleep(RETRY_SECONDS)


exit_with_parent()
threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()
